package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"path"
)

// archive packs the files under one folder: as a zip for Windows, and otherwise as a tar.gz.
func (b *bundle) archive() (file, error) {
	if b.os == "windows" {
		data, err := b.zip()
		return file{b.name(".zip"), plain, data}, err
	}
	data, err := b.tar()
	return file{b.name(".tar.gz"), plain, compress(data)}, err
}

func (b *bundle) tar() ([]byte, error) {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, f := range b.files {
		err := w.WriteHeader(&tar.Header{
			Name: path.Join(b.name(""), f.name), Mode: int64(f.mode), Size: int64(len(f.data)), ModTime: b.date,
		})
		if err != nil {
			return nil, err
		}
		if _, err := w.Write(f.data); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return out.Bytes(), err
}

func (b *bundle) zip() ([]byte, error) {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, f := range b.files {
		header := &zip.FileHeader{Name: path.Join(b.name(""), f.name), Method: zip.Deflate, Modified: b.date}
		header.SetMode(f.mode)
		entry, err := w.CreateHeader(header)
		if err == nil {
			_, err = entry.Write(f.data)
		}
		if err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return out.Bytes(), err
}

func compress(data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	// A buffer takes every write.
	_, _ = w.Write(data)
	_ = w.Close()
	return out.Bytes()
}
