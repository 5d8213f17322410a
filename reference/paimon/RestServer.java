import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.Map;

import org.apache.paimon.rest.RESTCatalogServer;
import org.apache.paimon.rest.auth.BearTokenAuthProvider;
import org.apache.paimon.rest.responses.ConfigResponse;

/** Runs Paimon's own test server on a folder. Each line has it report its next commit as failed, after making it. */
public class RestServer {
    public static void main(String[] args) throws Exception {
        ConfigResponse config = new ConfigResponse(Map.of("prefix", "paimon", "warehouse", "lake"), Map.of());
        RESTCatalogServer server = new RESTCatalogServer(args[0], new BearTokenAuthProvider(args[1]), config, "lake");
        server.start(); // on loopback
        BufferedReader lines = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = lines.readLine()) != null; ) {
            RESTCatalogServer.commitSuccessThrowException = line.equals("lose a reply");
            System.out.println('"' + server.getUrl() + '"');
        }
        System.exit(0);
    }
}
