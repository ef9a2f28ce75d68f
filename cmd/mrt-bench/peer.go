package main

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

//go:embed peers/*.java
var javaSources embed.FS

//go:embed peers/polars_peer.py
var polarsSource string

// A peer is an engine that mrt is compared with.
type peer struct {
	name    string
	slow    bool
	install string
	// makesOutputDir says that the peer refuses an output directory that exists.
	makesOutputDir bool
	knows          func(workload) bool
	// find returns how to run the peer and its version, or what is missing.
	find func(data string) (command, string, error)
	// target returns how mrt's time compares with the peer's.
	target func(w workload, mrt, peer measurement) ratio
}

const installDuckDB = `run "micromamba create -y -p $PWD/duck -c conda-forge duckdb-cli" and set DUCKDB=$PWD/duck/bin/duckdb`

const installSpark = `install a JDK (17 or later), run "micromamba create -y -p $PWD/spark -c conda-forge --no-deps pyspark", ` +
	`and set SPARK_JARS to its pyspark/jars folder, which holds Hadoop too`

var duckDB = peer{
	name: "duckdb", find: findDuckDB, knows: func(w workload) bool { return w.query != "" },
	install: installDuckDB,
	target: func(w workload, mrt, peer measurement) ratio {
		const ample = 8 << 30 // with this much memory, DuckDB spills nothing
		if mrt.Memory >= ample {
			w.duckDBLimit = max(w.duckDBLimit, 0.75)
		}
		return timeRatio(mrt, peer).atMost(w.duckDBLimit)
	},
}

var coreutils = peer{
	name: "coreutils", slow: true, find: findCoreutils, knows: func(w workload) bool { return w.pipeline != "" },
	install: "install bash, GNU coreutils and mawk with the system's package manager",
	target:  func(_ workload, mrt, peer measurement) ratio { return timeRatio(peer, mrt) },
}

var peers = []peer{
	duckDB,
	coreutils,
	{
		name: "polars", slow: true, makesOutputDir: true, find: findPolars, knows: func(w workload) bool { return w.classic },
		install: `run "micromamba create -y -p $PWD/polars -c conda-forge polars" and set POLARS_PYTHON=$PWD/polars/bin/python`,
		target:  func(_ workload, mrt, peer measurement) ratio { return timeRatio(mrt, peer) },
	},
	jvmPeer("hadoop", "HadoopPeer", "hadoop-client-api-"),
	jvmPeer("spark", "SparkPeer", "spark-core_"),
}

// firstLine returns the first line that a program prints.
func firstLine(program string, args ...string) (string, error) {
	out, err := exec.Command(program, args...).Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w", program, err)
	}
	line, _, _ := strings.Cut(string(out), "\n")
	return line, nil
}

// findProgram returns a program's absolute path, since engines run in the data directory.
func findProgram(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

func duckDBProgram() (string, error) { return findProgram(cmp.Or(os.Getenv("DUCKDB"), "duckdb")) }

func findDuckDB(string) (command, string, error) {
	program, err := duckDBProgram()
	if err != nil {
		return nil, "", err
	}
	version, err := firstLine(program, "--version")
	return func(e trial) []string {
		statements := copyLines
		if e.workload.rows != notRows {
			statements = copyRows
		}
		args, bucket := []string{program, "-bail"}, ""
		if e.bucket != nil {
			args, bucket = append(args, "-unsigned"), e.bucket.duckDBSettings()
		}
		return append(args, "-c", fmt.Sprintf(`set autoinstall_known_extensions=false; set memory_limit='%dMiB'; set temp_directory='%s'; %s`,
			e.memory>>20, tempDir, bucket+statements(e)))
	}, version, err
}

// copyLines returns the SQL with which DuckDB writes a workload's lines.
func copyLines(e trial) string {
	var dirs []any
	var unordered string
	for _, d := range e.inputs {
		dirs = append(dirs, e.locate(d.dir()))
	}
	query, dialect := fmt.Sprintf(e.workload.query, dirs...), `delimiter '\t', quote ''`
	if e.workload.unsorted == nil {
		query += " order by k"
		for field := 2; field <= e.workload.keyFields; field++ {
			query += fmt.Sprint(", ", field)
		}
	} else {
		unordered = "set preserve_insertion_order=false;"
	}
	if e.workload.writesCSV {
		dialect = "delimiter ','"
	}
	return fmt.Sprintf("%s copy (%s) to '%s/part-0' (format csv, header false, %s)", unordered, query, e.locate(outputDir), dialect)
}

// findPolars ignores the memory setting, since Polars has none.
func findPolars(string) (command, string, error) {
	python, err := findProgram(cmp.Or(os.Getenv("POLARS_PYTHON"), "python3"))
	if err != nil {
		return nil, "", err
	}
	version, err := firstLine(python, "-c", "import polars; print(polars.__version__)")
	return func(e trial) []string {
		return []string{python, "-c", polarsSource, e.workload.name, e.inputs[0].dir(), outputDir}
	}, version, err
}

func findCoreutils(string) (command, string, error) {
	for _, program := range []string{"bash", "mawk", "cut", "tr"} {
		if _, err := exec.LookPath(program); err != nil {
			return nil, "", err
		}
	}
	version, err := firstLine("sort", "--version")
	return func(e trial) []string {
		script := fmt.Sprintf(`export LC_ALL=C; sorted() { sort -S %dM -T %s "$@"; }; %s >%s/part-0`,
			e.memory>>20, tempDir, e.workload.pipeline, outputDir)
		return []string{"bash", "-o", "pipefail", "-c", script, "bash", e.inputs[0].dir()}
	}, version, err
}

func jvmPeer(name, class, jarPrefix string) peer {
	return peer{
		name: name, slow: true, makesOutputDir: true, install: installSpark, knows: func(w workload) bool { return w.classic },
		find:   func(data string) (command, string, error) { return findOnJVM(data, class, jarPrefix) },
		target: func(_ workload, mrt, peer measurement) ratio { return timeRatio(peer, mrt).atLeast(4) },
	}
}

func findOnJVM(data, class, jarPrefix string) (command, string, error) {
	if os.Getenv("SPARK_JARS") == "" {
		return nil, "", errors.New("SPARK_JARS is not set")
	}
	jars, err := filepath.Abs(os.Getenv("SPARK_JARS"))
	if err != nil {
		return nil, "", err
	}
	own, _ := listFiles(jars, jarPrefix)
	if len(own) == 0 {
		return nil, "", fmt.Errorf("%s holds no %s*.jar", jars, jarPrefix)
	}
	java, err := firstLine("java", "--version")
	if err != nil {
		return nil, "", err
	}
	classPath := "classes:" + filepath.Join(jars, "*")
	return func(e trial) []string {
		args := []string{"env", "SPARK_LOCAL_IP=127.0.0.1", "java", fmt.Sprintf("-Xmx%dm", e.memory>>20), "-XX:+UseParallelGC", "-cp", classPath}
		for _, pkg := range []string{"java.nio", "sun.nio.ch", "java.lang", "java.lang.invoke", "java.util", "sun.util.calendar"} {
			args = append(args, "--add-opens=java.base/"+pkg+"=ALL-UNNAMED")
		}
		return append(args, class, e.workload.name, e.inputs[0].dir(), outputDir, filepath.Join(data, tempDir), fmt.Sprint(e.memory>>20))
	}, strings.TrimSuffix(filepath.Base(own[0]), ".jar") + ", " + java, compileJava(data, class, classPath)
}

func compileJava(data, class, classPath string) error {
	file := class + ".java"
	source, err := javaSources.ReadFile("peers/" + file)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(data, file), source, 0o666); err != nil {
		return err
	}
	javac := exec.Command("javac", "-proc:none", "-nowarn", "-cp", classPath, "-d", "classes", file)
	javac.Dir = data
	if out, err := javac.CombinedOutput(); err != nil {
		return fmt.Errorf("javac: %w\n%s", err, out)
	}
	return nil
}
