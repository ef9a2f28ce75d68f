package wire

// A step that calls a service or a command needs permits and processes, which all of a job's tasks share. The plugin asks the host's
// broker for them on the socket that [Start] names. It uses net/rpc, since many goroutines ask at once.
const (
	BrokerName  = "Broker"
	BrokerEnter = BrokerName + ".Enter" // takes a [CallLimit], and gives the number of a permit
	BrokerLeave = BrokerName + ".Leave" // takes that number
	BrokerRun   = BrokerName + ".Run"   // takes a [CommandBatch], and gives a [CommandReply]
)

// A CallLimit bounds the calls of one step in the whole job.
type CallLimit struct {
	Step      string
	InFlight  int
	PerSecond float64 // or 0 for any rate
}

// A CommandSize is what a step must know of the command that it uses.
type CommandSize struct {
	BatchRows int `json:"batch_rows"`
	Processes int `json:"processes"`
}

// A CommandBatch is some rows for one of a command's processes.
type CommandBatch struct {
	Command string
	Line    []byte // a JSON array, and LF
}

// A CommandReply is the line that the process wrote, or else why there is none.
type CommandReply struct {
	Line    []byte
	Problem string // follows the command's name, as in "exited with status 1"
	Output  string // the end of what the process printed
	// Blameless says that the problem has nothing to do with the rows.
	Blameless bool
}

// The file descriptors on which a step's command reads batches and writes replies. Its standard streams are left to its log.
const (
	BatchesFD = 3
	RepliesFD = 4
)
