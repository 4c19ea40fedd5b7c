/** Options, each defined once for the builders, SQL and the reference. */
@NullMarked
package io.github.flink.gcp.connector.base.options;

import org.jspecify.annotations.NullMarked;
