import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.logging.LogManager;
import javax.sql.DataSource;
import org.apache.commons.dbcp2.BasicDataSource;

/** HikariCP or DBCP2 as the client of client.hpp: one command a line, and a line of figures back. */
public final class Peer {
  private final boolean hikari;
  private final boolean shortLimits;
  private final List<Thread> callers = new ArrayList<>();
  private DataSource pool;
  private volatile boolean closing;

  // Guarded by this.
  private final Map<Thread, Long> waitingSince = new HashMap<>();
  private long served, refused, dead, callersLeft, worstWait, firstSuccess;

  private Peer(String[] arguments) {
    hikari = arguments[0].equals("hikari");
    shortLimits = arguments[1].equals("short");
  }

  public static void main(String[] arguments) throws Exception {
    LogManager.getLogManager().reset(); // The failures that a scenario causes are no news.
    Peer peer = new Peer(arguments);
    BufferedReader commands = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = commands.readLine()) != null; ) {
      System.out.println(peer.obey(line.split(" ")));
    }
  }

  private String obey(String[] words) throws Exception {
    switch (words[0]) {
      case "open": open(words[1], number(words[2]), number(words[3]), number(words[4])); break;
      case "use": use(number(words[1])); break;
      case "start": start(number(words[1]), number(words[2]), number(words[3]), number(words[4])); break;
      case "report": break;
      case "forget": forget(); break;
      case "close": close(); break;
      default: throw new IllegalArgumentException("there is no command " + words[0]);
    }
    return report();
  }

  private static int number(String word) {
    return Integer.parseInt(word);
  }

  private void open(String hosts, int maxSize, int minIdle, int timeout) throws SQLException {
    // Naming a version spares the driver a round trip on each connect. The driver's only limit on
    // one silent host that does not also limit queries is the wait for its answer about TLS.
    String url = "jdbc:postgresql://" + hosts + "/app?user=guest&assumeMinServerVersion=12"
        + (shortLimits ? "&connectTimeout=1&sslResponseTimeout=250"
                       : "&sslResponseTimeout=" + Math.max(5000, timeout));
    if (hikari) {
      HikariConfig config = new HikariConfig();
      config.setJdbcUrl(url);
      config.setMaximumPoolSize(maxSize);
      config.setMinimumIdle(minIdle);
      config.setConnectionTimeout(timeout);
      if (shortLimits) config.setValidationTimeout(250);
      pool = new HikariDataSource(config);
    } else {
      BasicDataSource dbcp = new BasicDataSource();
      dbcp.setUrl(url);
      dbcp.setMaxTotal(maxSize);
      dbcp.setMaxIdle(maxSize);
      dbcp.setMinIdle(minIdle);
      dbcp.setInitialSize(minIdle);
      dbcp.setMaxWaitMillis(timeout);
      if (shortLimits) dbcp.setValidationQueryTimeout(1);
      dbcp.start();
      pool = dbcp;
    }
    closing = false;
    forget();
  }

  private void use(int count) throws SQLException {
    List<Connection> held = new ArrayList<>();
    while (held.size() < count) held.add(pool.getConnection());
    for (Connection c : held) query(c, 0);
    for (Connection c : held) c.close();
  }

  private static void query(Connection c, int seconds) throws SQLException {
    try (Statement statement = c.createStatement()) {
      statement.execute(seconds > 0 ? "SELECT pg_sleep(" + seconds + ")" : "SELECT 1");
    }
  }

  private void start(int count, int callsEach, int hold, int querySeconds) {
    synchronized (this) {
      callersLeft += count;
    }
    CountDownLatch together = new CountDownLatch(count);
    for (int i = 0; i < count; ++i) {
      Thread caller = new Thread(() -> {
        try {
          together.countDown();
          together.await();
          for (int calls = 0; calls != callsEach && !closing; ++calls) {
            call(hold, querySeconds);
            Thread.sleep(5);
          }
        } catch (InterruptedException e) {
          if (!closing) throw new IllegalStateException(e); // DBCP2 interrupts waiters as it closes.
        }
        synchronized (this) {
          --callersLeft;
        }
      });
      caller.setDaemon(true);
      caller.start();
      callers.add(caller);
    }
  }

  private void call(int hold, int querySeconds) throws InterruptedException {
    Connection acquired = acquire();
    if (acquired == null) return;
    try (Connection c = acquired) {
      query(c, querySeconds);
      synchronized (this) {
        if (++served == 1) firstSuccess = System.nanoTime();
      }
      if (hold > 0) Thread.sleep(hold);
    } catch (SQLException e) {
      synchronized (this) {
        ++dead;
      }
    }
  }

  private Connection acquire() {
    long asked = System.nanoTime();
    synchronized (this) {
      waitingSince.put(Thread.currentThread(), asked);
    }
    Connection c;
    try {
      c = pool.getConnection();
    } catch (SQLException e) {
      c = null;
    }
    long answered = System.nanoTime();
    synchronized (this) {
      waitingSince.remove(Thread.currentThread());
      worstWait = Math.max(worstWait, answered - asked);
      if (c == null) ++refused;
    }
    return c;
  }

  private synchronized String report() {
    long now = System.nanoTime();
    for (long asked : waitingSince.values()) worstWait = Math.max(worstWait, now - asked);
    return served + " " + refused + " " + dead + " " + callersLeft + " " + worstWait / 1e9 + " "
        + firstSuccess / 1e9;
  }

  private synchronized void forget() {
    served = refused = dead = worstWait = firstSuccess = 0;
  }

  private void close() throws Exception {
    closing = true;
    ((AutoCloseable) pool).close();
    for (Thread caller : callers) caller.join();
    callers.clear();
  }
}
