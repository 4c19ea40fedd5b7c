/** A fake of Cloud Tasks. */
@NullMarked
package io.github.flink.gcp.connector.testkit.cloudtasks;

import org.jspecify.annotations.NullMarked;
