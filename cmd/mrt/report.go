package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/mrt/mrt/cmd/mrt/internal/report"
	"github.com/mrt/mrt/runtime/job"
)

func reportCommand() *cobra.Command {
	c := &cobra.Command{Use: "report", Short: "Write an HTML page on a job: its timeline, failures and what to tune", Example: "  mrt report job.toml -o report.html"}
	output := c.Flags().StringP("output", "o", "", "write the page to `FILE`, in place of report.html in the job's directory")
	return onJob(c, func(ctx context.Context, h *job.Handle) error {
		m, err := h.Status(ctx)
		if err != nil {
			return err
		}
		settings, err := h.ResolvedSpec()
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // a driver may die before it stores them
			return err
		}
		page, err := report.Render(m, string(settings))
		if err != nil {
			return err
		}
		path := *output
		if path == "" {
			path = filepath.Join(h.Dir(), "report.html")
		}
		if err := os.WriteFile(path, page, 0o666); err != nil {
			return fmt.Errorf("cannot write the report: %w; choose another file with -o", err)
		}
		fmt.Println(job.Printable(path))
		return nil
	})
}
