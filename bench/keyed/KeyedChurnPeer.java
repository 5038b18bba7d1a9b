import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.commons.pool2.BaseKeyedPooledObjectFactory;
import org.apache.commons.pool2.PooledObject;
import org.apache.commons.pool2.impl.DefaultPooledObject;
import org.apache.commons.pool2.impl.GenericKeyedObjectPool;
import org.apache.commons.pool2.impl.GenericKeyedObjectPoolConfig;

/**
 * The work of churn.hpp, for GenericKeyedObjectPool. The arguments are the numbers of that struct,
 * in order. It prints how many objects the pool made.
 */
public final class KeyedChurnPeer {
  static void sleep(long ms) throws InterruptedException {
    if (ms > 0) Thread.sleep(ms);
  }

  public static void main(String[] arguments) throws Exception {
    long[] n = Arrays.stream(arguments).mapToLong(Long::parseLong).toArray();
    long cap = n[0], staleKeys = n[1], liveKeys = n[2], loansPerKeyChange = n[3], threads = n[4];
    long loansPerThread = n[5], createMs = n[6], loanMs = n[7], pauseMs = n[8];

    var config = new GenericKeyedObjectPoolConfig<Object>();
    config.setMaxTotal((int) cap);
    config.setMaxTotalPerKey((int) cap);
    config.setMaxIdlePerKey((int) cap);
    config.setMaxWaitMillis(30_000);
    config.setJmxEnabled(false);
    var pool = new GenericKeyedObjectPool<>(new BaseKeyedPooledObjectFactory<Long, Object>() {
      public Object create(Long key) throws InterruptedException {
        sleep(createMs);
        return new Object();
      }

      public PooledObject<Object> wrap(Object o) { return new DefaultPooledObject<>(o); }
    }, config);
    for (long i = 0; i < 2 * staleKeys; ++i) pool.returnObject(i / 2, pool.borrowObject(i / 2));

    var loans = new AtomicLong();
    List<Callable<Void>> users = new ArrayList<>();
    for (long thread = 0; thread < threads; ++thread) {
      long seed = thread;
      users.add(() -> {
        long random = seed;
        for (long i = 0; i < loansPerThread; ++i) {
          random = random * 6364136223846793005L + 1442695040888963407L;
          long first = staleKeys + loans.getAndIncrement() / loansPerKeyChange;
          long key = first + ((random >>> 32) * liveKeys >>> 32);
          Object loan = pool.borrowObject(key);
          sleep(loanMs);
          pool.returnObject(key, loan);
          sleep(pauseMs);
        }
        return null;
      });
    }
    var workers = Executors.newFixedThreadPool((int) threads);
    try {
      for (Future<Void> user : workers.invokeAll(users)) user.get();
    } finally {
      workers.shutdownNow();
    }
    System.out.println(pool.getCreatedCount());
  }
}
