/**
 * Strict fakes of Google Cloud services for testing Flink jobs. Start at {@link FakeGoogleCloud}.
 */
@NullMarked
package io.github.flink.gcp.connector.testkit;

import org.jspecify.annotations.NullMarked;
