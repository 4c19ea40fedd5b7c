/** The demo. */
@NullMarked
package io.github.flink.gcp.connector.examples;

import org.jspecify.annotations.NullMarked;
