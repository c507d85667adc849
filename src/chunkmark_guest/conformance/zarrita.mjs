// zarrita, on Node.js: `node zarrita.mjs FOLDER`, where FOLDER holds node_modules, and exports.mjs to reach them.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const modules = join(process.argv[2], "node_modules");
const { zarr, FileSystemStore, ZipFileStore } = await import(pathToFileURL(join(process.argv[2], "exports.mjs")));
const version = (name) => JSON.parse(readFileSync(join(modules, name, "package.json"))).version;

const ARRAYS = {
  int8: Int8Array, int16: Int16Array, int32: Int32Array, int64: BigInt64Array,
  uint8: Uint8Array, uint16: Uint16Array, uint32: Uint32Array, uint64: BigUint64Array,
  float16: Float16Array, float32: Float32Array, float64: Float64Array, bool: zarr.BoolArray,
};

// What its types and its source say that it does not do.
const LACKS = [
  { dtype: ["complex64", "complex128"], why: "complex numbers" },
  { dtype: ["datetime64", "timedelta64"], why: "times" },
  { dtype: ["raw"], why: "raw bytes" },
  { format: [3], dtype: ["utf32"], why: "fixed-length text in format 3" },
  { dtype: ["struct", "bytes"], why: "structured types and bytes of variable length" },
  { sharding: ["nested"], why: "nested shards" },
  { store: ["icechunk"], why: "Icechunk" },
  { format: [3], filter: ["scale", "scale_narrow"], why: "numcodecs' scale and offset in format 3" },
];
const KNOWN = {
  dtype: ["struct", "bytes"],
  sharding: ["nested"],
  node: ["consolidated"],
  store: ["zip", "icechunk", "http", "gcs", "azure"],
  filter: ["delta", "delta_narrow", "scale", "scale_narrow", "bitround", "shuffle"],
  resize: ["grow", "shrink", "regrow", "append"],
  write_api: ["xarray", "xarray_region", "xarray_append", "xarray_dask", "dask", "dask_into"],
  blocks: ["inner", "misaligned"],
  cf: ["time", "masked", "scaled"],
  read_api: ["xarray", "dask"],
};
const LACKS_IN_WRITING = [
  { format: [2], why: "format 2" },
  { codec: ["gzip", "crc32c"], why: "the gzip and crc32c codecs" },
  { sharding: ["end", "start"], why: "shards" },
  { keys: ["v2dot", "v2slash"], why: "the v2 key encoding" },
  { dtype: ["string"], why: "strings" },
  { store: ["s3", "s3_nolist"], why: "S3" },
  { store: ["gcs", "azure"], why: "GCS and Azure" },
  { store: ["zip"], why: "writing zip files" },
  { node: ["consolidated"], why: "consolidating metadata" },
  { filter: ["bitround"], why: "bit rounding" },
  { resize: KNOWN.resize, why: "resizing" },
  { write_api: KNOWN.write_api, why: "xarray and Dask" },
];

function decoded(hex, dtype) {
  return new ARRAYS[dtype](Uint8Array.from(Buffer.from(hex, "hex")).buffer);
}

const at = (data, i) => (data.get ? data.get(i) : data[i]);
const put = (data, i, value) => (data instanceof zarr.BoolArray ? data.set(i, value) : (data[i] = value));
const attributesOf = (node) => node.attrs ?? {};
const slices = (selection) => selection.map((part) => zarr.slice(...part));

/** Where each element lies in a strided buffer, in C order. */
function offsets(shape, stride) {
  const along = (axis) => Array.from({ length: shape[axis] }, (_, i) => i * stride[axis]);
  return shape.reduce((found, _, axis) => found.flatMap((start) => along(axis).map((i) => start + i)), [0]);
}

/** The values as a chunk whose memory is laid out as the case asks. */
function laidOut(values, shape, input) {
  const axes = [...shape.keys()];
  const stride = [];
  let size = input === "strided" ? 2 : 1;
  for (const axis of input === "F" ? axes : axes.toReversed()) {
    stride[axis] = size;
    size *= shape[axis];
  }
  const data = new values.constructor(size);
  offsets(shape, stride).forEach((offset, i) => put(data, offset, at(values, i)));
  return { data, shape, stride };
}

async function write({ store, path, groups, attributes, metadata, fill, writes, case: { dtype, input } }) {
  const root = zarr.root(new FileSystemStore(store));
  for (const [name, attributes] of Object.entries(groups)) await zarr.create(root.resolve(name), { attributes });
  const array = await zarr.create(root.resolve(path), {
    shape: metadata.shape,
    chunkShape: metadata.chunk_grid.configuration.chunk_shape,
    chunkSeparator: metadata.chunk_key_encoding.configuration.separator,
    codecs: metadata.codecs,
    fillValue: at(decoded(fill, dtype), 0),
    dtype,
    attributes,
  });
  for (const { selection, shape, data } of writes) {
    const values = decoded(data, dtype);
    await zarr.set(array, slices(selection), shape.length ? laidOut(values, shape, input) : at(values, 0));
  }
}

function block(read, dtype) {
  const { data, shape, stride } = read?.shape ? read : { data: [read], shape: [], stride: [] };
  const elements = offsets(shape, stride).map((offset) => at(data, offset));
  if (dtype === "string") return { shape, data: elements.map((one) => (typeof one === "string" ? one : `<${one}>`)) };
  return { shape, data: Buffer.from(new ARRAYS[dtype](elements).buffer).toString("hex") };
}

async function opened(store, http, chosen) {
  let found = http ? new zarr.FetchStore(http) : new FileSystemStore(store);
  if (chosen.store === "zip") found = ZipFileStore.fromBlob(new Blob([readFileSync(store)]));
  return chosen.node === "consolidated" ? zarr.withConsolidatedMetadata(found) : found;
}

async function read({ store, http, path, groups, selections, case: chosen }) {
  const root = zarr.root(await opened(store, http, chosen));
  const array = await zarr.open(root.resolve(path), { kind: "array" });
  const dtype = array.is("string") || array.is("object") ? "string" : array.dtype;
  const answer = { dtype, shape: array.shape, attributes: attributesOf(array), groups: {}, reads: [] };
  for (const name of groups) answer.groups[name] = attributesOf(await zarr.open(root.resolve(name), { kind: "group" }));
  for (const selection of selections) answer.reads.push(block(await zarr.get(array, slices(selection)), dtype));
  return answer;
}

const say = (message) => process.stdout.write(`${JSON.stringify(message)}\n`);
const explained = (error) => (error?.cause ? `${error}: ${explained(error.cause)}` : `${error}`);

// After one chunk has failed a request, the failures of its other chunks must not end the process.
process.on("unhandledRejection", () => {});
say({
  protocol: 1,
  versions: { zarrita: version("zarrita"), numcodecs: version("numcodecs"), node: process.versions.node },
  knows: KNOWN,
  lacks: {
    write: [...LACKS, ...LACKS_IN_WRITING],
    read: [...LACKS, { read_api: KNOWN.read_api, why: "xarray and Dask" }],
  },
});
for await (const line of createInterface({ input: process.stdin })) {
  const request = JSON.parse(line);
  const answer = await (request.op === "write" ? write : read)(request).catch((error) => ({ error: explained(error) }));
  say({ id: request.id, ...answer });
}
