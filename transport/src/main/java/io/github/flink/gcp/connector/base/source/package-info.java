/**
 * What sources share: their options, and one bounded source for any service that reads in splits.
 */
@NullMarked
package io.github.flink.gcp.connector.base.source;

import org.jspecify.annotations.NullMarked;
