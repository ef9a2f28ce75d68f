package sdk

import (
	"cmp"

	"github.com/mrt/mrt/internal/call"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/serve"
)

// Serve runs the plugin, and returns when mrt is done with it. Call it from main. If there are several jobs, give each
// a different Name.
func Serve(jobs ...Job) { serve.Main(jobList(jobs)) }

// A jobList is the [serve.Code] of mappers and reducers.
type jobList []Job

func (jobs jobList) Describe(*wire.Question) (d wire.PluginDescription) {
	for _, job := range jobs {
		described := wire.Job{Name: job.Name}
		for role, has := range map[wire.Role]bool{
			wire.Map: job.Mapper != nil, wire.Combine: job.Combiner != nil,
			wire.Reduce: job.Reducer != nil, wire.Partition: job.Partitioner != nil,
		} {
			if has {
				described.Roles = append(described.Roles, role)
			}
		}
		d.Jobs = append(d.Jobs, described)
	}
	return d
}

func (jobs jobList) Role(start *wire.Start) (run func(*serve.Session) error, reusable bool, err error) {
	chosen, err := jobs.Describe(nil).Pick(start.Role, start.Entry)
	if err != nil {
		return nil, false, err
	}
	job := jobs[chosen]
	return func(s *serve.Session) error {
		switch start.Role {
		case wire.Map:
			return withSetupAndCleanup(s, job.Mapper, mapAll)
		case wire.Combine:
			return withSetupAndCleanup(s, job.Combiner, reduceAll)
		case wire.Reduce:
			return withSetupAndCleanup(s, job.Reducer, reduceAll)
		default:
			return withSetupAndCleanup(s, job.Partitioner, partitionAll)
		}
	}, job.Reusable, nil
}

// withSetupAndCleanup runs body between the code's Setup and Cleanup.
func withSetupAndCleanup[Code any](s *serve.Session, code Code, body func(*serve.Session, Code) error) error {
	if err := cmp.Or(call.Setup(code, (*Task)(s.Task)), s.Task.Err()); err != nil {
		return err
	}
	if err := body(s, code); err != nil {
		return err
	}
	s.Activity.Position = wire.InCleanup
	return call.Cleanup(code, (*Task)(s.Task))
}
