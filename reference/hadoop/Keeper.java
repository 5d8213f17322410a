import java.io.BufferedReader;
import java.io.File;
import java.io.InputStreamReader;
import java.net.InetSocketAddress;
import java.util.List;
import org.apache.zookeeper.server.ServerCnxnFactory;
import org.apache.zookeeper.server.ZooKeeperServer;

/** ZooKeeper on loopback, in a folder. It prints its port. Each line that it then reads ends every session that has a node. */
public class Keeper {
    public static void main(String[] args) throws Exception {
        System.setProperty("zookeeper.forceSync", "no");
        ZooKeeperServer server = new ZooKeeperServer(new File(args[0]), new File(args[0]), 500);
        ServerCnxnFactory listener = ServerCnxnFactory.createFactory(new InetSocketAddress("127.0.0.1", 0), 0);
        listener.startup(server);
        System.out.printf("[%d]%n", listener.getLocalPort());
        BufferedReader commands = new BufferedReader(new InputStreamReader(System.in));
        while (commands.readLine() != null) {
            var sessions = List.copyOf(server.getZKDatabase().getEphemerals().keySet());
            sessions.forEach(server::expire);
            while (!server.getZKDatabase().getEphemerals().isEmpty()) {
                Thread.sleep(10);
            }
            System.out.println(sessions.size());
        }
        Runtime.getRuntime().halt(0);
    }
}
