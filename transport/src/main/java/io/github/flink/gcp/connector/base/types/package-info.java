/** Flink type information for protobuf messages. */
@NullMarked
package io.github.flink.gcp.connector.base.types;

import org.jspecify.annotations.NullMarked;
