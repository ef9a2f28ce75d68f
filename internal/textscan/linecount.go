package textscan

import "bytes"

// A LineCounter counts the line ends that are written to it. Like sed, it takes a bare CR for text, unless the file's lines end so.
type LineCounter struct {
	BareCR  bool // see [EndsInBareCR]
	AfterCR bool // the byte before the next one is a CR
	Ends    int64
}

// EndsInBareCR reports whether the first line of a text ends in a CR without an LF.
func EndsInBareCR(top []byte) bool {
	end := bytes.IndexAny(top, "\r\n")
	return end >= 0 && top[end] == '\r' && !bytes.HasPrefix(top[end+1:], []byte("\n"))
}

func (c *LineCounter) Write(text []byte) (int, error) {
	c.Ends += int64(bytes.Count(text, []byte("\n")))
	if c.BareCR && len(text) > 0 {
		c.Ends += int64(bytes.Count(text, []byte("\r")) - bytes.Count(text, []byte("\r\n")))
		if c.AfterCR && text[0] == '\n' {
			c.Ends--
		}
		c.AfterCR = text[len(text)-1] == '\r'
	}
	return len(text), nil
}
