import com.sun.net.httpserver.HttpServer;
import java.io.FileInputStream;
import java.net.*;
import java.net.http.*;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;
import javax.net.ssl.*;

/** Prints what each of Java's two clients gets from the URLs, and then from a server of its own on loopback. */
class Get {
    public static void main(String[] urls) throws Exception {
        trust("ca.pem");
        System.out.println(System.getProperty("own"));
        for (String url : urls) {
            get(url);
        }
        var local = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        local.createContext("/", exchange -> {
            exchange.sendResponseHeaders(200, -1);
            exchange.close();
        });
        local.start();
        try {
            get("http://localhost:" + local.getAddress().getPort());
            get("http://127.0.0.1:" + local.getAddress().getPort());
        } finally {
            local.stop(0);
        }
    }

    static void get(String url) throws Exception {
        var uri = URI.create(url);
        var response = HttpClient.newHttpClient().send(HttpRequest.newBuilder(uri).build(), HttpResponse.BodyHandlers.ofByteArray());
        var connection = (HttpURLConnection) uri.toURL().openConnection();
        System.out.printf("%d %d, %d %d%n", response.statusCode(), response.body().length,
                connection.getResponseCode(), connection.getInputStream().readAllBytes().length);
    }

    static void trust(String file) throws Exception {
        var store = KeyStore.getInstance(KeyStore.getDefaultType());
        store.load(null);
        store.setCertificateEntry("ca", CertificateFactory.getInstance("X.509").generateCertificate(new FileInputStream(file)));
        var trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
        trust.init(store);
        var context = SSLContext.getInstance("TLS");
        context.init(null, trust.getTrustManagers(), null);
        SSLContext.setDefault(context);
    }
}
