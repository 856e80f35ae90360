package postgres

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/ulikunitz/xz"
)

// unpackJar extracts the one .txz in a jar to dir, which appears whole or not at all.
func unpackJar(jar []byte, dir string) error {
	archive, err := openTxz(jar)
	if err != nil {
		return fmt.Errorf("read the archive: %w", err)
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	draft, err := os.MkdirTemp(filepath.Dir(dir), "unpacking-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(draft) }()
	if err := errors.Join(extract(archive, draft), os.Chmod(draft, 0o755)); err != nil {
		return fmt.Errorf("unpack the archive: %w", err)
	}
	// Another process may have finished the same download first.
	if err := os.Rename(draft, dir); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func openTxz(jar []byte) (*tar.Reader, error) {
	files, err := zip.NewReader(bytes.NewReader(jar), int64(len(jar)))
	if err != nil {
		return nil, err
	}
	for _, file := range files.File {
		if filepath.Ext(file.Name) != ".txz" {
			continue
		}
		compressed, err := file.Open()
		if err != nil {
			return nil, err
		}
		plain, err := xz.NewReader(bufio.NewReader(compressed))
		if err != nil {
			return nil, err
		}
		return tar.NewReader(plain), nil
	}
	return nil, errors.New("it holds no .txz file")
}

// extract writes through an os.Root, so that no entry can land outside dir.
func extract(archive *tar.Reader, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := extractEntry(root, header, archive); err != nil {
			return err
		}
	}
}

func extractEntry(root *os.Root, header *tar.Header, content io.Reader) error {
	name := filepath.Clean(header.Name)
	if err := root.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	switch header.Typeflag {
	case tar.TypeDir:
		return root.MkdirAll(name, 0o755)
	case tar.TypeSymlink:
		return root.Symlink(header.Linkname, name)
	case tar.TypeLink:
		return root.Link(header.Linkname, name)
	case tar.TypeReg:
		file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, header.FileInfo().Mode().Perm())
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return errors.Join(err, file.Close())
	}
	return nil
}
