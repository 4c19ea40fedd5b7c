package io.github.flink.gcp.connector.base.table;

import com.google.common.collect.Iterables;
import com.google.common.graph.Traverser;
import java.util.List;
import java.util.function.Predicate;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.expressions.CallExpression;
import org.apache.flink.table.expressions.ResolvedExpression;
import org.apache.flink.table.functions.FunctionDefinition;

/** Reads the filters that the planner offers. */
@Internal
public final class Expressions {
    private Expressions() {}

    /**
     * Returns the operands of a chain of ANDs or ORs, in order. That of a long IN list is deeper
     * than the stack.
     */
    public static Iterable<ResolvedExpression> flatten(
            ResolvedExpression chain, FunctionDefinition function) {
        Predicate<ResolvedExpression> isLink =
                node ->
                        node instanceof CallExpression call
                                && call.getFunctionDefinition().equals(function);
        return Iterables.filter(
                Traverser.<ResolvedExpression>forTree(
                                node -> isLink.test(node) ? node.getResolvedChildren() : List.of())
                        .depthFirstPreOrder(chain),
                node -> !isLink.test(node));
    }
}
