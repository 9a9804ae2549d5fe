import java.io.*;
import java.nio.charset.StandardCharsets;
import java.nio.file.*;
import org.apache.kafka.tools.DumpLogSegments;

/**
 * Runs kafka-dump-log.sh many times in one JVM. Each line of stdin is an output file and the arguments, separated by tabs.
 * The output of a run that throws gets the suffix ".crashed".
 */
public final class DumpEach {
    public static void main(String[] args) throws IOException {
        System.setErr(new PrintStream(OutputStream.nullOutputStream()));
        var jobs = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String job; (job = jobs.readLine()) != null; ) {
            String[] parts = job.split("\t", 2);
            try (var out = new PrintStream(new BufferedOutputStream(new FileOutputStream(parts[0])), false, StandardCharsets.UTF_8)) {
                System.setOut(out);
                DumpLogSegments.main(parts[1].split("\t"));
            } catch (IOException | RuntimeException crash) {
                Files.move(Path.of(parts[0]), Path.of(parts[0] + ".crashed"));
            }
        }
    }
}
