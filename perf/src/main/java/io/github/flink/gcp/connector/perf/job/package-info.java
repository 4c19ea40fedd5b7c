/** The Flink jobs that are measured, each in a JVM of its own. */
@NullMarked
package io.github.flink.gcp.connector.perf.job;

import org.jspecify.annotations.NullMarked;
