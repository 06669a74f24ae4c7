import { readListing } from './listing.ts';

// The process behind a ReaderProcess. It ends when its parent does, because nothing else keeps it alive.
process.on('message', (encoded: string) => process.send?.(readListing(encoded)));
process.send?.('loaded');
