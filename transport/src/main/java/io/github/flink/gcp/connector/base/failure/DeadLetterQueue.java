package io.github.flink.gcp.connector.base.failure;

import org.apache.flink.annotation.PublicEvolving;

/**
 * A handler that stores the bad records of any connector, so that none is lost however many there
 * are.
 */
@PublicEvolving
public interface DeadLetterQueue extends FailureHandler<FailedElement> {}
