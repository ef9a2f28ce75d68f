package main

import (
	"bytes"
	"hash/maphash"
	"io"
	"strconv"
)

// An oracle checks an output without another engine, and mostly without holding it in memory. It gives each output line
// a weight, and the weights must add up, modulo 2^64, to a checksum that it works out from the input.
type oracle struct {
	expect func(input eachLine) (uint64, error)
	weigh  func(outputLine []byte) uint64
}

type eachLine func(use func(line []byte) error) error

var hashSeed = maphash.MakeSeed()

func hash(b []byte) uint64 { return maphash.Bytes(hashSeed, b) }

// weighPair is linear in the number, so a key's total has the same weight as all its terms together.
func weighPair(key, number []byte) uint64 {
	n, err := strconv.ParseUint(string(number), 10, 64)
	if err != nil {
		return hash(number) // a wrong weight, so that the check fails
	}
	return hash(key) * n
}

func weighCount(line []byte) uint64 {
	key, count, _ := bytes.Cut(line, []byte("\t"))
	return weighPair(key, count)
}

// sumOracle is for jobs that add up numbers by key. weigh gives what one line of input contributes.
func sumOracle(weigh func(inputLine []byte) uint64) *oracle {
	return &oracle{expect: summed(weigh), weigh: weighCount}
}

func summed(weigh func(line []byte) uint64) func(eachLine) (uint64, error) {
	return func(lines eachLine) (sum uint64, err error) {
		err = lines(func(line []byte) error {
			sum += weigh(line)
			return nil
		})
		return sum, err
	}
}

func inputLines(data string, sets []dataset) eachLine {
	return func(use func([]byte) error) error {
		return readInputs(data, sets, func(r io.Reader) error {
			s := scanLines(r)
			for s.Scan() {
				if err := use(s.Bytes()); err != nil {
					return err
				}
			}
			return s.Err()
		})
	}
}
