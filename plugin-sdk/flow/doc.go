// Package flow lets you write an mrt job as a pipeline: steps that read, change, group and write structs.
//
// A job is a main package that hands [Serve] a function. That function starts with [Read], [Lines] or [Decode], passes
// the rows through steps, and ends with [Write]:
//
//	func main() { flow.Serve(paidSales) }
//
//	func paidSales(p *flow.Pipeline) {
//		flow.Write(flow.Filter(flow.Read[sale](p), func(s *sale) bool { return s.Cents > 0 }))
//	}
//
// A spec names the job with pipeline.plugin, and says where the data lies and in which format. Names such as
// output.format in these comments are keys of the spec. Package agg has the aggregates, and package flowtest runs a
// pipeline in a test. The output's bytes do not depend on workers, memory or retries.
//
// # Keys
//
// A key is a number, a big.Int, a decimal.Decimal, a bool, a string, a time, a netip.Addr, or a struct, slice or
// pointer of those. A struct sorts by its fields in turn, and a string by its bytes. [Desc] reverses the order.
//
// Keys compare by value: one instant in two zones is one key, and so are 1.5 and 1.50. A step gives such a key back as
// its first row had it. Nil keys form one group, except in joins, where they match nothing.
//
// mrt cannot know the order of a type that hides its fields behind methods such as MarshalText, and refuses to sort by
// it when the job is planned. If the type has Cmp or Equal, as big.Rat does, it cannot be a key at all.
//
// # Who owns a row
//
// A step's function gets a pointer to its row, which is valid only during the call. mrt deeply copies whatever it
// keeps, so your code may:
//
//   - change its row, and whatever the row's slices, maps and pointers lead to;
//   - keep a copy of its row or of any field;
//   - return or emit a buffer, and then use that buffer again.
//
// A pointer in a row arrives at the next step as a pointer to a copy. So to refer to something large, such as an entry
// of a table from [Setup], pass its key. Errors, functions, channels and handles such as an *os.File are not copied.
//
// # Rows in a shuffle
//
// Rows and aggregates cross a shuffle with all their fields, unexported ones too. They cannot hold functions, channels
// or interfaces other than any, unless their type has MarshalBinary and UnmarshalBinary, or the field is tagged
// `mrt:"-"` and is nil. A field of type any may hold numbers, strings, times and decimals, and slices and maps of
// those. A time keeps its offset and the rules of its zone.
//
// # Failures
//
// An error or a panic in a step fails the task's attempt, and the message names the step and the record. In a function
// that returns no error, call [Fail]. Until a row has been shuffled or stored, a failure makes its input record a bad
// one. With runtime.skip_records, mrt drops such a record, and leaves nothing of it in any output, aggregate or
// counter. A row that has been shuffled or stored cannot be skipped.
//
// # Batches and samples
//
// Rows move in batches of up to 1,024, so one step may see a thousand rows before the next sees the first. Each step
// sees its rows in order. Only steps that share a variable can notice: put such a value in the row, or set
// pipeline.batch_rows to 1, which is slower. A batch also ends at about 1 MiB or a fifth of a second.
//
// To plan a join or an [Aggregate] of more than 8 MiB, mrt may first run the steps that lead there on a small sample of
// the input, and drop the results. Those steps then meet some records twice, but counters count them once.
package flow
