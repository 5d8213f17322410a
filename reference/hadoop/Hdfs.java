import java.io.BufferedReader;
import java.io.File;
import java.io.InputStreamReader;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.hdfs.MiniDFSNNTopology;
import org.apache.hadoop.security.UserGroupInformation;

/**
 * HDFS on loopback, with two name nodes and one data node. The arguments are a folder and settings as key=value.
 * It prints the name nodes' ports. Each line that it then reads makes the other name node the active one.
 */
public class Hdfs {
    public static void main(String[] args) throws Exception {
        Configuration settings = new HdfsConfiguration();
        for (int i = 1; i < args.length; i++) {
            String[] pair = args[i].split("=", 2);
            settings.set(pair[0], pair[1]);
        }
        UserGroupInformation.setConfiguration(settings);
        try {
            MiniDFSCluster cluster = new MiniDFSCluster.Builder(settings, new File(args[0]))
                .nnTopology(MiniDFSNNTopology.simpleHATopology()).numDataNodes(1).build();
            int active = 0;
            cluster.transitionToActive(active);
            BufferedReader commands = new BufferedReader(new InputStreamReader(System.in));
            System.out.printf("[%d, %d]%n", cluster.getNameNodePort(0), cluster.getNameNodePort(1));
            while (commands.readLine() != null) {
                cluster.transitionToStandby(active);
                active = 1 - active;
                cluster.transitionToActive(active);
                System.out.println(active);
            }
        } catch (Throwable failure) {
            failure.printStackTrace();
        } finally {
            Runtime.getRuntime().halt(0);
        }
    }
}
