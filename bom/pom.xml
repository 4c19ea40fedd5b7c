<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.github.flink.gcp</groupId>
    <artifactId>flink-connector-gcp-parent</artifactId>
    <version>${revision}</version>
  </parent>

  <artifactId>flink-connector-gcp-bom</artifactId>
  <packaging>pom</packaging>
  <name>Bill of materials</name>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>io.github.flink.gcp</groupId>
        <artifactId>flink-connector-gcp-transport</artifactId>
        <version>${revision}</version>
      </dependency>
      <dependency>
        <groupId>io.github.flink.gcp</groupId>
        <artifactId>flink-connector-gcp-pubsub</artifactId>
        <version>${revision}</version>
      </dependency>
      <dependency>
        <groupId>io.github.flink.gcp</groupId>
        <artifactId>flink-connector-gcp-cloudtasks</artifactId>
        <version>${revision}</version>
      </dependency>
      <dependency>
        <groupId>io.github.flink.gcp</groupId>
        <artifactId>flink-connector-gcp-bigquery</artifactId>
        <version>${revision}</version>
      </dependency>
      <dependency>
        <groupId>io.github.flink.gcp</groupId>
        <artifactId>flink-connector-gcp-bigtable</artifactId>
        <version>${revision}</version>
      </dependency>
      <dependency>
        <groupId>io.github.flink.gcp</groupId>
        <artifactId>flink-connector-gcp-testkit</artifactId>
        <version>${revision}</version>
      </dependency>
      <dependency>
        <groupId>io.github.flink.gcp</groupId>
        <artifactId>flink-sql-connector-gcp</artifactId>
        <version>${revision}</version>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <build>
    <plugins>
      <plugin>
        <groupId>org.codehaus.mojo</groupId>
        <artifactId>flatten-maven-plugin</artifactId>
        <configuration>
          <updatePomFile>true</updatePomFile>
          <pomElements>
            <dependencyManagement>interpolate</dependencyManagement>
          </pomElements>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
