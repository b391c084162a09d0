// Uploads a directory, or more than MAX_FILE_COUNT files, as a single tar archive.

const MAX_FILE_COUNT = 100;
const BLOCK_SIZE = 512;
const encoder = new TextEncoder();

document.addEventListener("click", ({ target }) => {
  if (target.matches("#choose-folder")) document.getElementById("folder").click();
});

document.addEventListener("change", ({ target }) => {
  const input = document.getElementById("id_files");
  const isDirectory = target.id === "folder" && target.files.length;
  if (!isDirectory && !(target === input && input.files.length > MAX_FILE_COUNT)) return;
  const name = target.files[0].webkitRelativePath.split("/")[0] || "files";
  const transfer = new DataTransfer();
  transfer.items.add(new File(buildTarArchive([...target.files]), `${name}.tar`));
  target.value = "";
  input.files = transfer.files;
});

// Return the archive's Blob parts. The browser streams `files` from disk during the upload.
function buildTarArchive(files) {
  const getRelativePath = (file) => file.webkitRelativePath.replace(/^[^/]*\//, "") || file.name;
  // Sorted paths and zero timestamps make the archive of a directory deterministic.
  files.sort((a, b) => (getRelativePath(a) < getRelativePath(b) ? -1 : 1));
  const members = files.flatMap((file) => [
    // A GNU long-name member (type "L") allows a path of any length.
    ...buildTarMember("L", new Blob([`${getRelativePath(file)}\0`])),
    ...buildTarMember("0", file),
  ]);
  return [...members, new Uint8Array(2 * BLOCK_SIZE)];
}

function buildTarMember(type, content) {
  const header = new Uint8Array(BLOCK_SIZE);
  const writeField = (offset, text) => header.set(encoder.encode(text), offset);
  const formatOctal = (number, digitCount) => number.toString(8).padStart(digitCount, "0");
  writeField(0, "member");
  writeField(124, formatOctal(content.size, 12));
  writeField(148, " ".repeat(8));
  writeField(156, type);
  writeField(257, "ustar  ");
  writeField(
    148,
    `${formatOctal(
      header.reduce((sum, byte) => sum + byte, 0),
      6,
    )}\0`,
  );
  return [header, content, new Uint8Array((BLOCK_SIZE - (content.size % BLOCK_SIZE)) % BLOCK_SIZE)];
}
