import java.net.NetworkInterface;

public class Ordinary {
    public static void main(String[] args) throws Exception {
        boolean found = NetworkInterface.networkInterfaces()
            .flatMap(NetworkInterface::inetAddresses)
            .anyMatch(address -> address.getHostAddress().equals("127.0.0.1"));
        System.out.println(System.getProperty("user.home") + " " + found + " Gr\u00f6\u00dfe");
    }
}
