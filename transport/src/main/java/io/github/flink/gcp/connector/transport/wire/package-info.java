/** Protobuf wire bytes, written and read in place and handed to gRPC as they are. */
@NullMarked
package io.github.flink.gcp.connector.transport.wire;

import org.jspecify.annotations.NullMarked;
