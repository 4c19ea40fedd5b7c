package io.github.flink.gcp.connector.bigquery.sink;

import io.github.flink.gcp.connector.base.options.Option;
import io.github.flink.gcp.connector.base.options.OptionsBuilder;
import io.github.flink.gcp.connector.base.options.Settings;
import java.time.Duration;
import java.util.List;
import org.apache.flink.annotation.PublicEvolving;

/** The settings of the tables and columns that a sink creates. They never change what exists. */
@PublicEvolving
public final class TableCreateOptions {
    /** The span of time that one partition holds. */
    @PublicEvolving
    public enum TimePartitioningType {
        HOUR,
        DAY,
        MONTH,
        YEAR;

        @Override
        public String toString() {
            return Option.spell(this);
        }
    }

    final Settings settings;

    private TableCreateOptions(Settings settings) {
        this.settings = settings;
    }

    /** Returns a builder that starts from a plain table of nullable columns. */
    public static Builder builder() {
        return new Builder();
    }

    /** Builds {@link TableCreateOptions}. */
    @PublicEvolving
    public static final class Builder extends OptionsBuilder<Builder> {

        private Builder() {}

        /** Partitions by the time of ingestion. */
        public Builder timePartitioning(TimePartitioningType type) {
            return set(CreationOptions.PARTITION_TYPE, type);
        }

        /** Partitions by a DATE, DATETIME or TIMESTAMP column. */
        public Builder timePartitioning(TimePartitioningType type, String field) {
            return timePartitioning(type).set(CreationOptions.PARTITION_FIELD, field);
        }

        /** Has BigQuery delete partitions of this age. */
        public Builder timePartitioningExpiration(Duration age) {
            return set(CreationOptions.PARTITION_EXPIRATION, age);
        }

        /** Clusters by up to four columns. */
        public Builder clusteredFields(List<String> fields) {
            return set(CreationOptions.CLUSTERED_FIELDS, fields);
        }

        /** Makes the columns REQUIRED whose input is never null. */
        public Builder deriveRequiredColumns(boolean derive) {
            return set(CreationOptions.DERIVE_REQUIRED, derive);
        }

        /** Makes JSON columns of the texts or rows at these dotted paths. */
        public Builder jsonFieldPaths(List<String> paths) {
            return set(CreationOptions.JSON_PATHS, paths);
        }

        /** Makes GEOGRAPHY columns of the texts at these dotted paths. */
        public Builder geographyFieldPaths(List<String> paths) {
            return set(CreationOptions.GEOGRAPHY_PATHS, paths);
        }

        /** Returns the options. */
        public TableCreateOptions build() {
            return new TableCreateOptions(settings());
        }
    }
}
