import java.nio.file.*;
import java.util.*;
import java.util.concurrent.*;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.table.api.*;
import org.apache.flink.types.Row;
import org.apache.flink.util.*;

/**
 * Has a Flink job add the numbers up to a last one into a table, by their remainders. The job is cancelled halfway and
 * restored from a checkpoint. Another job follows the table's changelog, and this program prints that as JSON.
 *
 * <p>Its arguments are a folder, the last number, and the table's options in SQL. The property rate has the numbers
 * for each second, and checkpoints the time between two of them.
 */
public class Flink {
    static Path folder;
    static long last;

    public static void main(String[] args) {
        try {
            folder = Path.of(args[0]);
            last = Long.parseLong(args[1]);
            session(Map.of()).executeSql(
                    "create table sums (id bigint, amount bigint, primary key (id) not enforced) with (" + args[2] + ")");
            CompletableFuture<List<String>> changes = new CompletableFuture<>();
            new Thread(() -> changes.complete(follow())).start();
            write();
            System.out.println(changes.get(2, TimeUnit.MINUTES));
            System.exit(0);
        } catch (Throwable e) {
            e.printStackTrace();
            System.exit(1);
        }
    }

    static TableEnvironment session(Map<String, String> more) {
        Map<String, String> settings = new HashMap<>(more);
        for (String address : List.of("rest.address", "rest.bind-address", "jobmanager.rpc.address", "jobmanager.bind-host",
                "taskmanager.host", "taskmanager.bind-host")) {
            settings.put(address, "127.0.0.1");
        }
        // No failure is hidden by a restart.
        settings.putAll(Map.of("parallelism.default", "1", "restart-strategy.type", "none", "rest.bind-port", "0"));
        TableEnvironment session = TableEnvironment.create(
                EnvironmentSettings.newInstance().withConfiguration(Configuration.fromMap(settings)).inStreamingMode().build());
        session.executeSql("create catalog lake with ('type' = 'paimon', 'warehouse' = '" + folder + "')");
        session.executeSql("use catalog lake");
        return session;
    }

    static void write() throws Exception {
        JobClient first = startWriter(null);
        while (checkpoints().stream().noneMatch(checkpoint -> number(checkpoint) >= 8)) {
            if (first.getJobExecutionResult().isDone()) {
                first.getJobExecutionResult().get();
                throw new IllegalStateException("the job ended before it could be cancelled");
            }
            Thread.sleep(50);
        }
        first.cancel().get();
        first.getJobExecutionResult().handle((result, cancelled) -> null).get();
        Path newest = Collections.max(checkpoints(), Comparator.comparing(Flink::number));
        try {
            startWriter(newest).getJobExecutionResult().get();
        } catch (ExecutionException e) {
            // Paimon fails once on purpose, if it had yet to commit what the checkpoint holds.
            if (ExceptionUtils.findThrowableWithMessage(e, "intentionally thrown").isEmpty()) {
                throw e;
            }
            startWriter(newest).getJobExecutionResult().get();
        }
    }

    static List<Path> checkpoints() throws Exception {
        try (var files = Files.walk(Files.createDirectories(folder.resolve("checkpoints")))) {
            return files.filter(file -> file.endsWith("_metadata")).map(Path::getParent).toList();
        }  catch (java.io.UncheckedIOException e) { // Flink removed a file meanwhile
            return checkpoints();
        }
    }

    static int number(Path checkpoint) {
        return Integer.parseInt(checkpoint.getFileName().toString().replace("chk-", ""));
    }

    static JobClient startWriter(Path checkpoint) {
        Map<String, String> settings = new HashMap<>(Map.of(
                "execution.checkpointing.interval", System.getProperty("checkpoints"),
                "execution.checkpointing.dir", folder.resolve("checkpoints").toUri().toString(),
                "execution.checkpointing.externalized-checkpoint-retention", "RETAIN_ON_CANCELLATION",
                "table.exec.sink.upsert-materialize", "NONE"));
        if (checkpoint != null) {
            settings.put("execution.state-recovery.path", checkpoint.toUri().toString());
        }
        TableEnvironment session = session(settings);
        session.executeSql("create temporary table numbers (n bigint) with ('connector' = 'datagen',"
                + " 'rows-per-second' = '" + System.getProperty("rate") + "',"
                + " 'fields.n.kind' = 'sequence', 'fields.n.start' = '1', 'fields.n.end' = '" + last + "')");
        return session.executeSql("insert into sums select n * n % 1009, n from numbers").getJobClient().get();
    }

    /** Reads until the changes add up to all the numbers. */
    static List<String> follow() {
        String query = "select * from sums /*+ options('scan.snapshot-id' = '1', 'continuous.discovery-interval' = '200 ms') */";
        List<String> changes = new ArrayList<>();
        CloseableIterator<Row> rows = session(Map.of()).executeSql(query).collect();
        for (long total = 0; total != last * (last + 1) / 2; ) {
            Row row = rows.next();
            String kind = row.getKind().shortString();
            total += (kind.startsWith("+") ? 1 : -1) * (long) row.getField(1);
            changes.add("[\"" + kind + "\", " + row.getField(0) + ", " + row.getField(1) + "]");
        }
        return changes;
    }
}
