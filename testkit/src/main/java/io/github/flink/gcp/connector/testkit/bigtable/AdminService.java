package io.github.flink.gcp.connector.testkit.bigtable;

import com.google.bigtable.admin.v2.BigtableTableAdminGrpc;
import com.google.bigtable.admin.v2.ColumnFamily;
import com.google.bigtable.admin.v2.CreateTableRequest;
import com.google.bigtable.admin.v2.GetTableRequest;
import com.google.bigtable.admin.v2.ModifyColumnFamiliesRequest;
import com.google.bigtable.admin.v2.Table;
import com.google.common.collect.Lists;
import io.github.flink.gcp.connector.testkit.Rpc;
import io.grpc.Status;
import io.grpc.stub.StreamObserver;
import java.util.HashMap;
import java.util.Map;

/** The calls that create and describe tables and families. */
final class AdminService extends BigtableTableAdminGrpc.BigtableTableAdminImplBase {
    private final FakeBigtable bigtable;

    AdminService(FakeBigtable bigtable) {
        this.bigtable = bigtable;
    }

    @Override
    public void createTable(CreateTableRequest request, StreamObserver<Table> caller) {
        Rpc.answer(
                caller,
                () -> {
                    Rpc.requireRouting("parent", request.getParent());
                    FakeBigtableTable table =
                            bigtable.createTable(
                                    request.getTable().toBuilder()
                                            .setName(
                                                    request.getParent()
                                                            + "/tables/"
                                                            + request.getTableId())
                                            .build());
                    table.changes.divideAt(
                            Lists.transform(
                                    request.getInitialSplitsList(),
                                    CreateTableRequest.Split::getKey));
                    return table.definition();
                });
    }

    @Override
    public void getTable(GetTableRequest request, StreamObserver<Table> caller) {
        Rpc.answer(caller, () -> table(request.getName()).definition());
    }

    @Override
    public void modifyColumnFamilies(
            ModifyColumnFamiliesRequest request, StreamObserver<Table> caller) {
        Rpc.answer(
                caller,
                () -> {
                    Map<String, ColumnFamily> created = new HashMap<>();
                    for (ModifyColumnFamiliesRequest.Modification modification :
                            request.getModificationsList()) {
                        if (!modification.hasCreate()) {
                            throw Rpc.error(
                                    Status.Code.UNIMPLEMENTED, "The fake only adds families");
                        }
                        created.put(modification.getId(), modification.getCreate());
                    }
                    table(request.getName()).addFamilies(created);
                    return table(request.getName()).definition();
                });
    }

    private FakeBigtableTable table(String name) {
        Rpc.requireRouting("name", name);
        return bigtable.table(name);
    }
}
