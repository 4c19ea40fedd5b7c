/** What the SQL factories share. */
@NullMarked
package io.github.flink.gcp.connector.base.table;

import org.jspecify.annotations.NullMarked;
