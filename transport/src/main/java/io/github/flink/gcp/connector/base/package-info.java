/** What the connectors share on Flink's side. */
@NullMarked
package io.github.flink.gcp.connector.base;

import org.jspecify.annotations.NullMarked;
