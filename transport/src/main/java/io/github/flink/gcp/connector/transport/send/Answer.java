package io.github.flink.gcp.connector.transport.send;

/**
 * The verdict on one attempt, on its way to the engine's thread.
 *
 * @param time stamped on the I/O thread, so that a busy owner is not taken for a slow service
 */
record Answer<D>(Batch<D> batch, Verdict verdict, long time) {}
