/** Benchmarks beside Google's client libraries. {@link Benchmarks} runs them. */
@NullMarked
package io.github.flink.gcp.connector.perf;

import org.jspecify.annotations.NullMarked;
