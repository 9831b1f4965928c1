package bench;

import java.io.*;
import java.lang.management.ManagementFactory;
import java.nio.file.*;
import java.util.*;
import org.apache.flink.configuration.*;
import org.apache.flink.metrics.*;
import org.apache.flink.metrics.reporter.*;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.*;
import org.apache.flink.table.api.*;
import org.apache.flink.table.connector.source.*;
import org.apache.flink.table.connector.source.lookup.LookupFunctionProvider;
import org.apache.flink.table.data.*;
import org.apache.flink.table.factories.DynamicTableSourceFactory;
import org.apache.flink.table.functions.*;
import org.apache.flink.types.Row;

/**
 * Runs Flink SQL jobs in this process. Each line of input is a job in JSON,
 * {settings, tables, query, collect}; each line of output is its result.
 */
public class Driver {
    public static void main(String[] args) throws IOException {
        ObjectMapper json = new ObjectMapper();
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            Map<String, Object> result;
            try {
                result = run(json.readTree(line));
            } catch (Exception failure) {
                Throwable cause = failure;
                while (cause.getCause() != null) cause = cause.getCause();
                result = Map.of("error", cause.toString());
            }
            System.out.println(json.writeValueAsString(result));
        }
        System.exit(0);
    }

    static Map<String, Object> run(JsonNode job) throws Exception {
        Configuration settings = new Configuration();
        job.get("settings").fields().forEachRemaining(s -> settings.setString(s.getKey(), s.getValue().asText()));
        TableEnvironment flink = TableEnvironment.create(settings);
        job.get("tables").forEach(table -> flink.executeSql(table.asText()));
        Table query = flink.sqlQuery(job.get("query").asText());
        Meter.reset();
        if (job.get("collect").asBoolean()) return collect(query);
        TablePipeline pipeline = query.insertInto(TableDescriptor.forConnector("blackhole").build());
        pipeline.execute().await();
        return Meter.result();
    }

    /** Every change that the query emits: +1 or -1, and the row as text. */
    static Map<String, Object> collect(Table query) {
        List<Object> changes = new ArrayList<>();
        for (Iterator<Row> rows = query.execute().collect(); rows.hasNext(); ) {
            Row row = rows.next();
            String[] fields = new String[row.getArity()];
            Arrays.setAll(fields, i -> Objects.toString(row.getField(i), null));
            changes.add(List.of(row.getKind().shortString().startsWith("+") ? 1 : -1, fields));
        }
        return Map.of("changes", changes);
    }

    /** Times a job from its first file to the end of its last task, and adds up Flink's own counters. */
    public static class Meter implements MetricReporterFactory, MetricReporter {
        private static long startNanos, startCpu, startGc, endNanos, endCpu, rowsIn, rowsOut, lateRows, operators;
        private static volatile Gauge<?> checkpoints;

        static synchronized void reset() {
            startNanos = rowsIn = rowsOut = lateRows = 0;
        }

        public static synchronized void startOnce() {
            if (startNanos != 0) return;
            startNanos = System.nanoTime();
            startCpu = cpuNanos();
            startGc = gcMillis();
        }

        static synchronized Map<String, Object> result() throws InterruptedException {
            for (int i = 0; operators > 0 && i < 500; i++) Meter.class.wait(10); // tasks report just after the job ends
            return Map.of("seconds", (endNanos - startNanos) / 1e9, "cpu_seconds", (endCpu - startCpu) / 1e9,
                    "gc_seconds", (gcMillis() - startGc) / 1e3,
                    "rows_in", rowsIn, "rows_out", rowsOut, "late_rows", lateRows, "checkpoints", checkpoints.getValue());
        }

        private static long cpuNanos() {
            return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos();
        }

        private static long gcMillis() {
            return ManagementFactory.getGarbageCollectorMXBeans().stream().mapToLong(gc -> gc.getCollectionTime()).sum();
        }

        private static synchronized void added(Metric metric, String name, String operator) {
            if (name.equals("numberOfCompletedCheckpoints")) checkpoints = (Gauge<?>) metric;
            if (name.equals("numRecordsIn") && operator != null) operators++;
        }

        private static synchronized void removed(Metric metric, String name, String operator) {
            if (operator == null || !(metric instanceof Counter counter)) return;
            if (name.endsWith("LateRecordsDropped")) lateRows += counter.getCount();
            if (!name.equals("numRecordsIn")) return;
            if (operator.startsWith("Source")) rowsIn += counter.getCount();
            if (operator.contains("blackhole")) rowsOut += counter.getCount();
            operators--;
            endNanos = System.nanoTime();
            endCpu = cpuNanos();
        }

        @Override public void notifyOfAddedMetric(Metric metric, String name, MetricGroup group) {
            added(metric, name, group.getAllVariables().get("<operator_name>"));
        }
        @Override public void notifyOfRemovedMetric(Metric metric, String name, MetricGroup group) {
            removed(metric, name, group.getAllVariables().get("<operator_name>"));
        }
        @Override public MetricReporter createMetricReporter(Properties properties) { return this; }
        @Override public void open(MetricConfig config) {}
        @Override public void close() {}
    }

    /** The side table as a hash map in each task. Flink ships no connector that can look rows up in a file. */
    public static class SideTable implements DynamicTableSourceFactory {
        private static final ConfigOption<String> PATH = ConfigOptions.key("path").stringType().noDefaultValue();

        @Override public String factoryIdentifier() { return "side-table"; }
        @Override public Set<ConfigOption<?>> requiredOptions() { return Set.of(PATH); }
        @Override public Set<ConfigOption<?>> optionalOptions() { return Set.of(); }
        @Override public DynamicTableSource createDynamicTableSource(Context context) {
            return new SideSource(context.getCatalogTable().getOptions().get(PATH.key()));
        }
    }

    record SideSource(String path) implements LookupTableSource {
        @Override public DynamicTableSource copy() { return this; }
        @Override public String asSummaryString() { return "side-table"; }
        @Override public LookupRuntimeProvider getLookupRuntimeProvider(LookupContext context) {
            return LookupFunctionProvider.of(new SideLookup(path));
        }
    }

    public static class SideLookup extends LookupFunction {
        private final String path;
        private final HashMap<Long, List<RowData>> rows = new HashMap<>();

        SideLookup(String path) { this.path = path; }

        @Override public void open(FunctionContext context) throws IOException {
            for (String line : Files.readAllLines(Path.of(path))) {
                String[] fields = line.split(",");
                long id = Long.parseLong(fields[0]);
                rows.put(id, List.of(GenericRowData.of(id, StringData.fromString(fields[1]))));
            }
        }

        @Override public Collection<RowData> lookup(RowData key) {
            return rows.getOrDefault(key.getLong(0), List.of());
        }
    }
}
