import { parentPort, workerData } from 'node:worker_threads'
import {
  comparePictures,
  type CompareRequest,
  findChangedView,
  type VersionsRequest,
} from './compare-pictures'

const request = workerData as CompareRequest | VersionsRequest
parentPort?.postMessage('design' in request ? comparePictures(request) : findChangedView(request))
