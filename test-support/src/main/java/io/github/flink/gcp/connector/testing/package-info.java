/** Stand-ins for Flink's runtime, and an embedded cluster, for this project's own tests. */
@NullMarked
package io.github.flink.gcp.connector.testing;

import org.jspecify.annotations.NullMarked;
