/** Programs that the build of the bundle runs. They are not part of any jar. */
@NullMarked
package io.github.flink.gcp.connector.build;

import org.jspecify.annotations.NullMarked;
