import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;

import com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.hudi.utilities.HoodieMetadataTableValidator;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;

/** Runs Hudi's validator on the table that each line names, and answers with null or with its complaint. */
public class Validator {
    public static void main(String[] args) throws Exception {
        PrintStream answers = System.out;
        System.setOut(System.err);
        SparkConf conf = new SparkConf().setMaster("local[1]").setAppName("validator")
                .set("spark.ui.enabled", "false").set("spark.driver.host", "127.0.0.1").set("spark.log.level", "ERROR")
                .set("spark.sql.shuffle.partitions", "1").set("spark.serializer", "org.apache.spark.serializer.KryoSerializer");
        JavaSparkContext spark = new JavaSparkContext(conf);
        BufferedReader lines = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = lines.readLine()) != null; ) {
            String[] words = line.split("\t");
            HoodieMetadataTableValidator.Config config = new HoodieMetadataTableValidator.Config();
            config.basePath = words[0];
            config.validateLatestFileSlices = config.validateLatestBaseFiles = config.validateAllFileGroups = true;
            config.validateAllColumnStats = words[1].contains("column_stats");
            config.validateRecordIndexCount = config.validateRecordIndexContent = words[1].contains("record_index");
            config.recordIndexParallelism = 1;
            String complaint = null;
            try {
                if (!new HoodieMetadataTableValidator(spark, config).doMetadataTableValidation()) {
                    complaint = "the validation failed";
                }
            } catch (Exception e) {
                complaint = e.toString();
            }
            answers.println(new ObjectMapper().writeValueAsString(complaint));
        }
        System.exit(0);
    }
}
