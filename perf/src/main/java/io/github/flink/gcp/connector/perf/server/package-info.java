/** The server that benchmarks run against. It only counts and answers. */
@NullMarked
package io.github.flink.gcp.connector.perf.server;

import org.jspecify.annotations.NullMarked;
