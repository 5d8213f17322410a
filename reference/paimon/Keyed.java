import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.util.*;
import org.apache.paimon.catalog.*;
import org.apache.paimon.data.*;
import org.apache.paimon.disk.IOManager;
import org.apache.paimon.fs.Path;
import org.apache.paimon.manifest.ManifestEntry;
import org.apache.paimon.options.*;
import org.apache.paimon.predicate.PredicateBuilder;
import org.apache.paimon.reader.RecordReader;
import org.apache.paimon.schema.*;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.*;
import org.apache.paimon.table.*;
import org.apache.paimon.table.sink.*;
import org.apache.paimon.table.source.*;
import org.apache.paimon.types.*;
import org.apache.paimon.utils.*;

/**
 * Drives primary-key tables of any schema through one release of Paimon. A command is a line of a verb, a table
 * and a JSON argument, with tabs between. Its answer is a line of JSON: {"ok": ...} or {"error": ...}.
 */
public class Keyed {
    static final ObjectMapper JSON = new ObjectMapper();
    static Catalog catalog;
    static String scratch;

    public static void main(String[] args) throws Exception {
        catalog = CatalogFactory.createCatalog(
                CatalogContext.create(Options.fromMap(Map.of("warehouse", args[0], "cache-enabled", "false"))));
        catalog.createDatabase("db", true);
        scratch = args[0] + "/scratch";
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            String[] words = line.split("\t");
            Object answer;
            try {
                answer = Map.of("ok", run(words[0], Identifier.create("db", words[1]), JSON.readTree(words[2])));
            } catch (Exception | AssertionError e) {
                answer = Map.of("error", ExceptionUtils.stringifyException(e));
            }
            System.out.println(JSON.writeValueAsString(answer));
        }
    }

    static Object run(String verb, Identifier name, JsonNode given) throws Exception {
        if (verb.equals("create")) {
            Schema.Builder schema = Schema.newBuilder().options(options(given.get("options")));
            given.get("columns").forEach(c -> schema.column(c.get(0).asText(), DataTypeJsonParser.parseDataType(c.get(1))));
            catalog.createTable(name, schema.build(), false);
            return true;
        }
        if (verb.equals("alter")) {
            catalog.alterTable(name, change(given), false);
            return true;
        }
        FileStoreTable table = ((FileStoreTable) catalog.getTable(name)).copy(options(given.path("options")));
        return switch (verb) {
            case "write" -> write(table, given);
            case "compact" -> compact(table.copy(Map.of("write-only", "false")), given.get("full").asBoolean());
            case "read" -> read(table, given);
            case "filter" -> filter(table, given.get("filters"));
            case "optimized" -> rows(new org.apache.paimon.table.system.ReadOptimizedTable(table).newReadBuilder());
            case "changes" -> changes(table, given.get("from").asLong());
            case "files" -> files(table);
            case "expire" -> table.newExpireSnapshots()
                    .config(ExpireConfig.builder().snapshotRetainMin(1).snapshotRetainMax(1).snapshotMaxDeletes(1000).build())
                    .expire();
            default -> throw new IllegalArgumentException(verb);
        };
    }

    static Map<String, String> options(JsonNode given) {
        Map<String, String> options = new HashMap<>();
        given.fields().forEachRemaining(option -> options.put(option.getKey(), option.getValue().asText()));
        return options;
    }

    static SchemaChange change(JsonNode given) {
        String name = given.get(1).asText();
        return switch (given.get(0).asText()) {
            case "add" -> SchemaChange.addColumn(name, DataTypeJsonParser.parseDataType(given.get(2)));
            case "retype" -> SchemaChange.updateColumnType(name, DataTypeJsonParser.parseDataType(given.get(2)));
            case "rename" -> SchemaChange.renameColumn(name, given.get(2).asText());
            case "drop" -> SchemaChange.dropColumn(name);
            default -> SchemaChange.setOption(name, given.get(2).asText());
        };
    }

    /** Each row is a kind, a bucket for a table with dynamic ones, and its values. */
    static Object write(FileStoreTable table, JsonNode given) throws Exception {
        StreamWriteBuilder builder = table.newStreamWriteBuilder();
        try (IOManager io = IOManager.create(scratch); StreamTableWrite write = builder.newWrite();
                StreamTableCommit commit = builder.newCommit()) {
            write.withIOManager(io);
            for (JsonNode record : given.get("rows")) {
                GenericRow row = (GenericRow) parse(table.rowType(), record.get(2));
                row.setRowKind(RowKind.fromShortString(record.get(0).asText()));
                if (table.coreOptions().bucket() == -1 && !table.primaryKeys().isEmpty()) {
                    write.write(row, record.get(1).asInt());
                } else {
                    write.write(row);
                }
            }
            commit.commit(1, write.prepareCommit(true, 1));
        }
        return true;
    }

    static Object compact(FileStoreTable table, boolean full) throws Exception {
        StreamWriteBuilder builder = table.newStreamWriteBuilder();
        try (IOManager io = IOManager.create(scratch); StreamTableWrite write = builder.newWrite();
                StreamTableCommit commit = builder.newCommit()) {
            write.withIOManager(io);
            Set<Object> seen = new HashSet<>();
            for (ManifestEntry entry : table.store().newScan().plan().files()) {
                if (!seen.add(List.of(entry.partition(), entry.bucket()))) {
                    continue;
                }
                if (full) {
                    write.compact(entry.partition(), entry.bucket(), true);
                } else { // as the compaction job does, which then picks once, when it prepares its commit
                    ((TableWriteImpl<?>) write).notifyNewFiles(0, entry.partition(), entry.bucket(), List.of());
                }
            }
            List<CommitMessage> messages = write.prepareCommit(true, Long.MAX_VALUE);
            messages.removeIf(message -> ((CommitMessageImpl) message).isEmpty());
            if (!messages.isEmpty()) {
                commit.commit(Long.MAX_VALUE, messages);
            }
        }
        return true;
    }

    /** With "equal", it gives Paimon a filter to skip files by, and the rows that pass it. */
    static Object read(FileStoreTable table, JsonNode given) throws Exception {
        ReadBuilder builder = table.newReadBuilder();
        List<org.apache.paimon.predicate.Predicate> all = new ArrayList<>();
        RowType type = table.rowType();
        given.path("equal").fields().forEachRemaining(wanted -> {
            int column = type.getFieldIndex(wanted.getKey());
            all.add(new PredicateBuilder(type).equal(column, parse(type.getTypeAt(column), wanted.getValue())));
        });
        if (all.isEmpty()) {
            return rows(builder);
        }
        builder.withFilter(PredicateBuilder.and(all));
        return rows(builder.readType(), builder.newRead().executeFilter().createReader(builder.newScan().plan()));
    }

    /** Each filter is a method of PredicateBuilder, a column and values. It is answered by the rows that were read, and that were missed. */
    static Object filter(FileStoreTable table, JsonNode filters) throws Exception {
        RowType type = table.rowType();
        PredicateBuilder predicates = new PredicateBuilder(type);
        List<InternalRow> all = new ArrayList<>();
        var copier = new org.apache.paimon.data.serializer.InternalRowSerializer(type);
        ReadBuilder unfiltered = table.newReadBuilder();
        unfiltered.newRead().createReader(unfiltered.newScan().plan()).forEachRemaining(row -> all.add(copier.copy(row)));
        List<Object> answers = new ArrayList<>();
        for (JsonNode filter : filters) {
            String method = filter.get(0).asText();
            int column = type.getFieldIndex(filter.get(1).asText());
            List<Object> values = new ArrayList<>();
            filter.get(2).forEach(value -> values.add(parse(type.getTypeAt(column), value)));
            var predicate = (org.apache.paimon.predicate.Predicate) switch (values.size()) {
                case 0 -> PredicateBuilder.class.getMethod(method, int.class).invoke(predicates, column);
                case 1 -> PredicateBuilder.class.getMethod(method, int.class, Object.class).invoke(predicates, column, values.get(0));
                default -> predicates.in(column, values);
            };
            ReadBuilder builder = table.newReadBuilder().withFilter(predicate).withProjection(java.util.stream.IntStream.of(0, column).distinct().toArray());
            Set<Integer> read = new HashSet<>();
            builder.newRead().createReader(builder.newScan().plan()).forEachRemaining(row -> read.add(row.getInt(0)));
            answers.add(List.of(read.size(), all.stream().filter(row -> predicate.test(row) && !read.contains(row.getInt(0))).count()));
        }
        return answers;
    }

    static List<Object> rows(ReadBuilder builder) throws Exception {
        return rows(builder.readType(), builder.newRead().createReader(builder.newScan().plan()));
    }

    static List<Object> rows(RowType type, RecordReader<InternalRow> reader) throws Exception {
        List<Object> rows = new ArrayList<>();
        reader.forEachRemaining(row -> rows.add(List.of(row.getRowKind().shortString(), show("", type, row))));
        return rows;
    }

    /** What a streaming reader gets, from a snapshot up to the newest. */
    static Object changes(FileStoreTable table, long from) throws Exception {
        ReadBuilder builder = table.newReadBuilder();
        StreamTableScan scan = builder.newStreamScan();
        scan.restore(from);
        List<Object> changes = new ArrayList<>();
        while (scan.checkpoint() <= table.snapshotManager().latestSnapshotId()) {
            changes.addAll(rows(table.rowType(), builder.newRead().createReader(scan.plan())));
        }
        return changes;
    }

    static Object files(FileStoreTable table) {
        List<Object> files = new ArrayList<>();
        for (ManifestEntry entry : table.store().newScan().plan().files()) {
            var file = entry.file();
            files.add(Map.of(
                    "bucket", List.of(show("", table.schema().logicalPartitionType(), entry.partition()), entry.bucket()),
                    "name", file.fileName(), "level", file.level(), "records", file.rowCount(), "size", file.fileSize(),
                    "deletes", file.deleteRowCount().orElse(-1L),
                    "sequences", List.of(file.minSequenceNumber(), file.maxSequenceNumber()),
                    "keys", List.of(show("", table.schema().logicalTrimmedPrimaryKeysType(), file.minKey()),
                            show("", table.schema().logicalTrimmedPrimaryKeysType(), file.maxKey()))));
        }
        return files;
    }

    static Object parse(DataType type, JsonNode value) {
        if (value.isNull()) {
            return null;
        }
        List<Object> items = new ArrayList<>();
        switch (type.getTypeRoot()) {
            case BOOLEAN: return value.asBoolean();
            case TINYINT: return (byte) value.asInt();
            case SMALLINT: return (short) value.asInt();
            case INTEGER, DATE, TIME_WITHOUT_TIME_ZONE: return value.asInt();
            case BIGINT: return value.asLong();
            case FLOAT: return Float.parseFloat(value.asText());
            case DOUBLE: return Double.parseDouble(value.asText());
            case CHAR, VARCHAR: return BinaryString.fromString(value.asText());
            case BINARY, VARBINARY: return value.isTextual() ? HexFormat.of().parseHex(value.asText()) : bitmap(value);
            case DECIMAL:
                DecimalType decimal = (DecimalType) type;
                return Decimal.fromBigDecimal(new BigDecimal(value.asText()), decimal.getPrecision(), decimal.getScale());
            case ARRAY:
                value.forEach(item -> items.add(parse(((ArrayType) type).getElementType(), item)));
                return new GenericArray(items.toArray());
            case MAP:
                Map<Object, Object> map = new LinkedHashMap<>();
                value.forEach(e -> map.put(parse(((MapType) type).getKeyType(), e.get(0)), parse(((MapType) type).getValueType(), e.get(1))));
                return new GenericMap(map);
            case ROW:
                ((RowType) type).getFieldTypes().forEach(field -> items.add(parse(field, value.get(items.size()))));
                return GenericRow.of(items.toArray());
            default: return Timestamp.fromEpochMillis(value.get(0).asLong(), value.get(1).asInt());
        }
    }

    /** Takes the width of a bitmap's values, and then those. */
    static byte[] bitmap(JsonNode value) {
        RoaringBitmap32 narrow = new RoaringBitmap32();
        RoaringBitmap64 wide = new RoaringBitmap64();
        for (int i = 1; i < value.size(); i++) {
            narrow.add(value.get(i).asInt());
            wide.add(value.get(i).asLong());
        }
        try {
            return value.get(0).asInt() == 32 ? narrow.serialize() : wide.serialize();
        } catch (Exception e) {
            throw new IllegalStateException(e);
        }
    }

    /** Columns named bits32 and bits64 hold bitmaps. */
    static Object show(String name, DataType type, Object value) {
        List<Object> items = new ArrayList<>();
        if (value instanceof InternalRow row) {
            for (DataField field : ((RowType) type).getFields()) {
                items.add(show(field.name(), field.type(), InternalRowUtils.get(row, items.size(), field.type())));
            }
        } else if (value instanceof InternalArray array) {
            DataType element = ((ArrayType) type).getElementType();
            while (items.size() < array.size()) {
                items.add(show("", element, InternalRowUtils.get(array, items.size(), element)));
            }
        } else if (value instanceof InternalMap map) {
            List<?> keys = (List<?>) show("", new ArrayType(((MapType) type).getKeyType()), map.keyArray());
            List<?> values = (List<?>) show("", new ArrayType(((MapType) type).getValueType()), map.valueArray());
            keys.forEach(key -> items.add(Arrays.asList(key, values.get(items.size()))));
            items.sort(Comparator.comparing(Object::toString));
        } else if (value instanceof byte[] bytes) {
            return name.startsWith("bits") ? members(name, bytes) : HexFormat.of().formatHex(bytes);
        } else if (value instanceof Timestamp at) {
            return List.of(at.getMillisecond(), at.getNanoOfMillisecond());
        } else {
            boolean asText = value instanceof Float || value instanceof Double || value instanceof Decimal || value instanceof BinaryString;
            return asText ? value.toString() : value;
        }
        return items;
    }

    static Object members(String name, byte[] bytes) {
        try {
            Object bitmap = name.equals("bits32") ? new RoaringBitmap32() : new RoaringBitmap64();
            if (bitmap instanceof RoaringBitmap32 narrow) {
                narrow.deserialize(ByteBuffer.wrap(bytes));
            } else {
                ((RoaringBitmap64) bitmap).deserialize(bytes);
            }
            var inner = bitmap.getClass().getDeclaredField("roaringBitmap");
            inner.setAccessible(true);
            return inner.get(bitmap).getClass().getMethod("toArray").invoke(inner.get(bitmap));
        } catch (Exception e) {
            throw new IllegalStateException(e);
        }
    }
}
