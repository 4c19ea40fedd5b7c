/** The resources that a connector reports to Flink's lineage listeners. */
@NullMarked
package io.github.flink.gcp.connector.base.lineage;

import org.jspecify.annotations.NullMarked;
