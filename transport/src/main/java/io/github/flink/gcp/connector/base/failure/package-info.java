/** What becomes of a record that cannot be sent. */
@NullMarked
package io.github.flink.gcp.connector.base.failure;

import org.jspecify.annotations.NullMarked;
