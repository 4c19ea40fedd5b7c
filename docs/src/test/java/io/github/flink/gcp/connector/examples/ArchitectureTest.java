package io.github.flink.gcp.connector.examples;

import static com.tngtech.archunit.core.domain.JavaCall.Predicates.target;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.assignableTo;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideOutsideOfPackage;
import static com.tngtech.archunit.core.domain.properties.HasName.Predicates.nameMatching;
import static com.tngtech.archunit.core.domain.properties.HasOwner.Predicates.With.owner;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import io.github.flink.gcp.connector.base.Metric;
import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.Public;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.metrics.MetricGroup;
import org.jspecify.annotations.NullMarked;
import org.junit.jupiter.api.Test;

/** The rules that Maven's enforcer cannot see. */
class ArchitectureTest {
    private static final String ROOT = "io.github.flink.gcp.connector";
    private static final JavaClasses PUBLISHED =
            new ClassFileImporter()
                    .importPackages(ROOT)
                    .that(
                            resideOutsideOfPackage("..examples..")
                                    .and(resideOutsideOfPackage("..testing..")));

    @Test
    void theTransportIsFreeOfFlink() {
        noClasses()
                .that()
                .resideInAPackage(ROOT + ".transport..")
                .should()
                .dependOnClassesThat(
                        resideInAPackage("org.apache.flink..")
                                .and(resideOutsideOfPackage("org.apache.flink.annotation"))
                                .or(resideInAPackage(ROOT + ".base..")))
                .check(PUBLISHED);
    }

    @Test
    void everyPublicTypeStatesItsStability() {
        classes()
                .that()
                .arePublic()
                .and()
                .areTopLevelClasses()
                .should()
                .beAnnotatedWith(Public.class)
                .orShould()
                .beAnnotatedWith(PublicEvolving.class)
                .orShould()
                .beAnnotatedWith(Internal.class)
                .check(PUBLISHED);
    }

    @Test
    void everyMetricComesFromADefinitionThatTheReferenceLists() {
        noClasses()
                .that()
                .doNotBelongToAnyOf(Metric.class)
                .should()
                .callMethodWhere(
                        target(owner(assignableTo(MetricGroup.class)))
                                .and(target(nameMatching("counter|gauge|meter|histogram"))))
                .check(PUBLISHED);
        assertThat(PUBLISHED.get(Metric.class).getAllSubclasses())
                .allMatch(type -> ReferenceTest.METRICS.containsValue(type.reflect()));
    }

    @Test
    void everyPackageIsNullMarked() {
        assertThat(PUBLISHED).allMatch(type -> type.getPackage().isAnnotatedWith(NullMarked.class));
    }

    @Test
    void noLambdaOfOursEntersAJobGraph() {
        noClasses()
                .should()
                .dependOnClassesThat()
                .haveFullyQualifiedName("java.lang.invoke.SerializedLambda")
                .check(PUBLISHED);
    }
}
