/** Credentials, channels and calls to Google's gRPC services. Free of Flink. */
@NullMarked
package io.github.flink.gcp.connector.transport;

import org.jspecify.annotations.NullMarked;
