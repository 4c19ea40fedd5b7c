/** The SQL connector {@code cloud-tasks} and the format {@code form-urlencoded}. */
@NullMarked
package io.github.flink.gcp.connector.cloudtasks.table;

import org.jspecify.annotations.NullMarked;
