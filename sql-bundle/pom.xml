<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.github.flink.gcp</groupId>
    <artifactId>flink-connector-gcp-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>flink-sql-connector-gcp</artifactId>
  <name>SQL bundle</name>

  <properties>
    <allowed.modules>*</allowed.modules>
    <shaded>io.github.flink.gcp.shaded</shaded>
  </properties>

  <dependencies>
    <dependency>
      <groupId>${project.groupId}</groupId>
      <artifactId>flink-connector-gcp-pubsub</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>${project.groupId}</groupId>
      <artifactId>flink-connector-gcp-testkit</artifactId>
      <version>${project.version}</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>${project.groupId}</groupId>
      <artifactId>flink-connector-gcp-test-support</artifactId>
      <version>${project.version}</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.apache.flink</groupId>
      <artifactId>flink-json</artifactId>
      <version>${flink.version}</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-shade-plugin</artifactId>
        <executions>
          <execution>
            <goals>
              <goal>shade</goal>
            </goals>
            <configuration>
              <filters>
                <filter>
                  <artifact>*:*</artifact>
                  <excludes>
                    <exclude>**/*.proto</exclude>
                    <exclude>META-INF/MANIFEST.MF</exclude>
                    <exclude>META-INF/INDEX.LIST</exclude>
                    <exclude>META-INF/DEPENDENCIES</exclude>
                    <exclude>META-INF/LICENSE*</exclude>
                    <exclude>META-INF/maven/**</exclude>
                    <exclude>META-INF/native-image/**</exclude>
                    <exclude>META-INF/proguard/**</exclude>
                    <exclude>META-INF/versions/**</exclude>
                    <exclude>module-info.class</exclude>
                    <exclude>META-INF/services/reactor.*</exclude>
                    <!-- Clusters run on Linux. Elsewhere gRPC uses NIO and the JDK's TLS. -->
                    <exclude>META-INF/native/*.dll</exclude>
                    <exclude>META-INF/native/*.jnilib</exclude>
                  </excludes>
                </filter>
              </filters>
              <artifactSet>
                <!-- Annotations only. -->
                <excludes>
                  <exclude>org.jspecify:*</exclude>
                  <exclude>com.google.android:annotations</exclude>
                  <exclude>com.google.auto.value:*</exclude>
                  <exclude>com.google.code.findbugs:*</exclude>
                  <exclude>com.google.errorprone:*</exclude>
                  <exclude>com.google.j2objc:*</exclude>
                  <exclude>javax.annotation:*</exclude>
                  <exclude>org.checkerframework:*</exclude>
                  <exclude>org.codehaus.mojo:*</exclude>
                </excludes>
              </artifactSet>
              <relocations>
                <relocation>
                  <pattern>com.google.</pattern>
                  <shadedPattern>${shaded}.com.google.</shadedPattern>
                </relocation>
                <relocation>
                  <pattern>io.grpc.</pattern>
                  <shadedPattern>${shaded}.io.grpc.</shadedPattern>
                </relocation>
                <relocation>
                  <pattern>io.opencensus.</pattern>
                  <shadedPattern>${shaded}.io.opencensus.</shadedPattern>
                </relocation>
                <relocation>
                  <pattern>io.perfmark.</pattern>
                  <shadedPattern>${shaded}.io.perfmark.</shadedPattern>
                </relocation>
                <relocation>
                  <pattern>org.apache.commons.</pattern>
                  <shadedPattern>${shaded}.org.apache.commons.</shadedPattern>
                </relocation>
                <relocation>
                  <pattern>org.apache.http.</pattern>
                  <shadedPattern>${shaded}.org.apache.http.</shadedPattern>
                </relocation>
                <!-- Netty derives the names of its native libraries from its package. -->
                <relocation>
                  <pattern>META-INF/native/libio_grpc_netty_shaded_</pattern>
                  <shadedPattern>META-INF/native/libio_github_flink_gcp_shaded_io_grpc_netty_shaded_</shadedPattern>
                </relocation>
              </relocations>
              <transformers>
                <transformer implementation="org.apache.maven.plugins.shade.resource.ServicesResourceTransformer"/>
                <transformer implementation="org.apache.maven.plugins.shade.resource.ApacheNoticeResourceTransformer">
                  <addHeader>false</addHeader>
                  <projectName>${project.parent.name}</projectName>
                </transformer>
              </transformers>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <!-- The tests see the finished bundle, and none of the jars that went into it. -->
      <plugin>
        <artifactId>maven-failsafe-plugin</artifactId>
        <configuration>
          <classpathDependencyExcludes>
            <exclude>${project.groupId}:flink-connector-gcp-transport</exclude>
            <exclude>${project.groupId}:flink-connector-gcp-pubsub</exclude>
          </classpathDependencyExcludes>
          <systemPropertyVariables>
            <bundle>${project.build.directory}/${project.build.finalName}.jar</bundle>
          </systemPropertyVariables>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
