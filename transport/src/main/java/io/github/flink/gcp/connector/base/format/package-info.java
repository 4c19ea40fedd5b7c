/** Corrections to how Flink's formats read a payload. */
@NullMarked
package io.github.flink.gcp.connector.base.format;

import org.jspecify.annotations.NullMarked;
