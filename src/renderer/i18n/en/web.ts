export const webEn = {
  webSearch: {
    title: 'Web search',
    service: 'Service',
    none: 'None',
    own: 'The agent uses {{provider}}’s own search, which {{provider}} bills with the model.',
    howToAdd:
      'The agent cannot search the web yet. Choose SearXNG and give your server’s address, or Brave Search or Tavily and give a key.',
    address: 'Search address',
    key: 'Search key',
    keyStored: 'Stored in the keychain',
    keyInMemory: 'There is no system keychain, so this key lasts only until you quit.',
    save: 'Use and test',
    remove: 'Remove the service and its key',
    testing: 'Testing…',
    works_one: 'It works: a test search found {{count}} result.',
    works_other: 'It works: a test search found {{count}} results.',
  },
}
