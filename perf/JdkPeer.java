import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.locks.LockSupport;

/**
 * The workloads of workloads.hpp and task_rows.cpp on ThreadPoolExecutor. Reads one request a line, such as
 * "flood 2 1 1000000", and answers with the nanoseconds per item and the CPU nanoseconds per item.
 */
public class JdkPeer {
    static final long SHORTEST_RUN_NS = 100_000_000;

    record Sample(double ns, double cpuNs) {}

    interface Batch {
        void run() throws Exception;
    }

    static final class Worker extends Thread {
        // The count sits in the middle of an array, so that it has its cache line to itself.
        static final int COUNT = 16;
        final AtomicLongArray padded = new AtomicLongArray(2 * COUNT);
        long computed = 1;

        Worker(Runnable loop) {
            super(loop);
            setDaemon(true);
        }
    }

    static final List<Worker> workers = new CopyOnWriteArrayList<>();
    static long itemsAwaited;

    static void countItem() {
        AtomicLongArray mine = ((Worker) Thread.currentThread()).padded;
        mine.setRelease(Worker.COUNT, mine.getPlain(Worker.COUNT) + 1);
    }

    static void require(boolean condition, String failure) {
        if (!condition) throw new IllegalStateException(failure);
    }

    static void awaitItems(long items) {
        itemsAwaited += items;
        long started = System.nanoTime();
        while (true) {
            long done = 0;
            for (Worker worker : workers) done += worker.padded.get(Worker.COUNT);
            require(done <= itemsAwaited, "more items ran than were submitted");
            if (done == itemsAwaited) return;
            require(System.nanoTime() - started < 60_000_000_000L, "some items never ran");
            LockSupport.parkNanos(200_000);
        }
    }

    // The sum over Java's threads, since the JVM knows the process's time only to 10 ms. It omits the collector.
    static long cpuTime() {
        var threads = ManagementFactory.getThreadMXBean();
        return Arrays.stream(threads.getAllThreadIds()).map(id -> Math.max(0, threads.getThreadCpuTime(id))).sum();
    }

    static Sample repeat(long items, Batch batch) throws Exception {
        long cpuAtStart = cpuTime();
        long started = System.nanoTime();
        double done = 0;
        do {
            batch.run();
            done += items;
        } while (System.nanoTime() - started < SHORTEST_RUN_NS);
        return new Sample((System.nanoTime() - started) / done, (cpuTime() - cpuAtStart) / done);
    }

    static Sample flood(Executor pool, int producers, int items, Runnable item) throws Exception {
        Callable<Void> producer = () -> {
            for (int i = 0; i < items / producers; i++) pool.execute(item);
            return null;
        };
        ExecutorService threads = Executors.newFixedThreadPool(producers);
        try {
            return repeat(items, () -> {
                threads.invokeAll(Collections.nCopies(producers, producer));
                awaitItems(items);
            });
        } finally {
            threads.shutdown();
        }
    }

    static void compute(int steps) {
        Worker self = (Worker) Thread.currentThread();
        long x = self.computed;
        for (int i = 0; i < steps; i++) {
            x ^= x << 13;
            x ^= x >>> 7;
            x ^= x << 17;
        }
        self.computed = x;
        countItem();
    }

    record Node(Executor pool, int branches, int depth) implements Runnable {
        public void run() {
            if (depth > 0)
                for (int i = 0; i < branches; i++) pool.execute(new Node(pool, branches, depth - 1));
            countItem();
        }
    }

    static Sample trees(Executor pool, int roots, int branches, int depth) throws Exception {
        long nodes = 0;
        for (long level = 0, width = roots; level <= depth; level++, width *= branches) nodes += width;
        long items = nodes;
        return repeat(items, () -> {
            for (int i = 0; i < roots; i++) pool.execute(new Node(pool, branches, depth));
            awaitItems(items);
        });
    }

    static Sample startLatency(Executor pool, int gapMicroseconds) throws Exception {
        AtomicLong startedAt = new AtomicLong();
        List<Long> delays = new ArrayList<>();
        Sample cost = repeat(1, () -> {
            startedAt.set(0);
            long posted = System.nanoTime();
            pool.execute(() -> startedAt.set(System.nanoTime()));
            while (startedAt.get() == 0) Thread.onSpinWait();
            delays.add(startedAt.get() - posted);
            long next = System.nanoTime() + gapMicroseconds * 1000L;
            if (gapMicroseconds >= 100) LockSupport.parkNanos(gapMicroseconds * 1000L);
            while (System.nanoTime() < next) Thread.onSpinWait();
        });
        delays.sort(null);
        return new Sample(delays.get(delays.size() / 2), cost.cpuNs);
    }

    static Sample trickle(Executor pool, int items) throws Exception {
        Sample cost = repeat(items, () -> {
            long started = System.nanoTime();
            for (int i = 1; i <= items; i++) {
                pool.execute(JdkPeer::countItem);
                LockSupport.parkNanos(started + i * 1_000_000L - System.nanoTime());
            }
            awaitItems(items);
        });
        return new Sample(cost.cpuNs, cost.cpuNs);
    }

    static Sample scheduleAndCancel(ScheduledThreadPoolExecutor pool, int jobs) throws Exception {
        // Without this a cancelled job keeps its memory until it would have been due.
        pool.setRemoveOnCancelPolicy(true);
        Future<?>[] pending = new Future<?>[jobs];
        return repeat(jobs, () -> {
            for (int i = 0; i < jobs; i++)
                pending[i] = pool.schedule(JdkPeer::countItem, 3_600_000 + i * 7919L % jobs, TimeUnit.MILLISECONDS);
            for (Future<?> job : pending) require(job.cancel(false), "a job was not cancelled");
        });
    }

    static void put(ThreadPoolExecutor pool, Runnable item) {
        try {
            pool.getQueue().put(item);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    static ThreadPoolExecutor makePool(String workload, int[] a) {
        ThreadFactory factory = loop -> {
            Worker worker = new Worker(loop);
            workers.add(worker);
            return worker;
        };
        if (workload.equals("schedule")) return new ScheduledThreadPoolExecutor(a[0], factory);
        BlockingQueue<Runnable> queue =
            workload.equals("bounded") ? new ArrayBlockingQueue<>(a[1]) : new LinkedBlockingQueue<>();
        return new ThreadPoolExecutor(a[0], a[0], 1, TimeUnit.MINUTES, queue, factory);
    }

    /** The first argument of every workload is the number of threads. */
    static Sample run(String workload, int[] a) throws Exception {
        workers.clear();
        itemsAwaited = 0;
        ThreadPoolExecutor pool = makePool(workload, a);
        pool.prestartAllCoreThreads();
        Sample cost = switch (workload) {
            case "flood" -> flood(pool, a[1], a[2], JdkPeer::countItem);
            case "bounded" -> flood(item -> put(pool, item), 1, a[2], JdkPeer::countItem);
            case "compute" -> flood(pool, 1, a[2], () -> compute(a[1]));
            case "trees" -> trees(pool, a[1], a[2], a[3]);
            case "latency" -> startLatency(pool, a[1]);
            case "trickle" -> trickle(pool, a[1]);
            case "schedule" -> scheduleAndCancel((ScheduledThreadPoolExecutor) pool, a[1]);
            default -> throw new IllegalArgumentException(workload);
        };
        pool.shutdown();
        require(pool.awaitTermination(1, TimeUnit.MINUTES), "the pool did not terminate");
        return cost;
    }

    public static void main(String[] unused) throws Exception {
        var compiled = new HashSet<String>();
        var requests = new BufferedReader(new InputStreamReader(System.in));
        for (String request; (request = requests.readLine()) != null;) {
            String[] words = request.split(" ");
            int[] arguments = Arrays.stream(words).skip(1).mapToInt(Integer::parseInt).toArray();
            if (compiled.add(request))
                for (int warmUp = 0; warmUp < 3; warmUp++) run(words[0], arguments);
            Sample cost = run(words[0], arguments);
            System.out.println(cost.ns + " " + cost.cpuNs);
        }
    }
}
