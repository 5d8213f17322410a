import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.HiveMetaStore;
import org.apache.hadoop.hive.metastore.MetaStoreUtils;
import org.apache.hadoop.hive.metastore.RetryingHMSHandler;
import org.apache.hadoop.hive.metastore.api.ThriftHiveMetastore;
import org.apache.hadoop.hive.metastore.txn.TxnDbUtil;
import org.apache.hadoop.hive.shims.ShimLoader;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.thrift.server.TThreadPoolServer;
import org.apache.thrift.transport.TServerSocket;

/**
 * A Hive metastore on loopback, with locks, which runs until its input ends. It prints its port, and with a keytab and
 * a principal as arguments also a second one, which asks for Kerberos. Hive's own launcher listens on every address.
 */
public class Metastore {
    public static void main(String[] args) throws Exception {
        HiveConf settings = new HiveConf();
        TxnDbUtil.prepDb(settings);
        var handler = RetryingHMSHandler.getProxy(settings, new HiveMetaStore.HMSHandler("test", settings, false), false);
        var processor = new ThriftHiveMetastore.Processor<>(handler);
        ServerSocket plain = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
        serve(new TThreadPoolServer.Args(new TServerSocket(plain)).processor(processor));
        if (args.length == 0) {
            System.out.printf("[%d]%n", plain.getLocalPort());
        } else {
            Configuration secure = new Configuration();
            secure.set("hadoop.security.authentication", "kerberos");
            UserGroupInformation.setConfiguration(secure);
            var kerberos = ShimLoader.getHadoopThriftAuthBridge().createServer(args[0], args[1]);
            ServerSocket guarded = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
            serve(new TThreadPoolServer.Args(new TServerSocket(guarded)).processor(processor)
                .transportFactory(kerberos.createTransportFactory(MetaStoreUtils.getMetaStoreSaslProperties(settings))));
            System.out.printf("[%d, %d]%n", plain.getLocalPort(), guarded.getLocalPort());
        }
        System.in.transferTo(OutputStream.nullOutputStream());
        Runtime.getRuntime().halt(0);
    }

    static void serve(TThreadPoolServer.Args arguments) {
        Thread thread = new Thread(new TThreadPoolServer(arguments)::serve);
        thread.setDaemon(true);
        thread.start();
    }
}
